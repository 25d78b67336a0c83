"""Results as a journal wants them."""
