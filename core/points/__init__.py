"""Point clouds: neighbours, ordering, density and floaters."""
