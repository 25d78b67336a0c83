from ._own import OwnColumns as OwnColumns
from ._own import SizeAndLatitude as SizeAndLatitude
from ._photometry import MSX as MSX
from ._photometry import AllWISE as AllWISE
from ._photometry import CatalogSurvey as CatalogSurvey
from ._photometry import Gaia as Gaia
from ._photometry import TwoMass as TwoMass
