"""Looking at what a model was taught, and taking it back."""
