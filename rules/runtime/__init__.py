"""Why oneDNN or MKL is not used, or not used well."""
