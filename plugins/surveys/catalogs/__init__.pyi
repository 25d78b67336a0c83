from ._size_and_latitude import SizeAndLatitude as SizeAndLatitude
