"""One label's worth of learning, in three kinds: closed form, gradient and patches."""
