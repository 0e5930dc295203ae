"""The pretrained networks, and the runtimes that run them."""
