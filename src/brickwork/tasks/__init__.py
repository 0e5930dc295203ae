"""What a model can be asked. Each task has its answers, its evaluation and its report."""
