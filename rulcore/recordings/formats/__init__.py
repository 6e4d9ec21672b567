"""The file formats that hold samples, a file each."""
