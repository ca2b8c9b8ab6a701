"""What works on images: the steps of a scan, change, and covariance maps."""
