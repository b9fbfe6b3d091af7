"""`inspect`: a page on what a learned reward responds to."""
