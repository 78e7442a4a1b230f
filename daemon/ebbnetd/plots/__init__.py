"""The pictures of `ebbnet plot`. They need matplotlib, which is the extra `ebbnet[plot]`."""
