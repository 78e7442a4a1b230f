"""Networks, and the words in which cases and evidence speak of them."""
