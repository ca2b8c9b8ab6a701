"""What enters and leaves the package: data, options, jobs, errors and pickles."""
