"""Terms and results in, pass or fail by clause out."""
