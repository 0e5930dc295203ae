"""How the bricks of release 0.2.0 find. A detector trained on the few patches that they kept is much worse."""
