"""What each function should give, in NumPy's terms. Each case is handed a Trial."""
