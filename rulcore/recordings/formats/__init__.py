"""The file formats that hold samples, a file each, and what they share: columns, units, sample rates and times."""
