"""One reader for each format of mesh or cloud. Each gives a `RawShape`."""
