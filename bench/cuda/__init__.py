"""The cuda backend beside tensor code, on one card."""
