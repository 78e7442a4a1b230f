"""Networks and cases, as files and other libraries hold them."""
