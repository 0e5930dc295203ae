"""One label's worth of learning, in two kinds: closed form and gradient."""
