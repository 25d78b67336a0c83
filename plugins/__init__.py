"""The built-in plugins. They use only the API that any other plugin has."""

from pathlib import Path

from astrosift import hookimpl


@hookimpl
def astrosift_references() -> dict[str, Path]:
    """Offer what a paper shows, and cites, of the built-in plugins."""
    return {"built-in": Path(__file__).with_name("references.toml")}


def _offer(targets: dict[str, str]) -> dict[str, str]:
    """Name each target in full. None is imported until it is used."""
    return {name: f"{__name__}.{target}" for name, target in targets.items()}


@hookimpl
def astrosift_surveys() -> dict[str, str]:
    """Offer the archives, and the user's own files and columns."""
    return _offer(
        {
            "2mass-catalog": "surveys.catalogs:TwoMass",
            "allwise": "surveys.catalogs:AllWISE",
            "columns": "surveys.catalogs:OwnColumns",
            "gaia": "surveys.catalogs:Gaia",
            "msx": "surveys.catalogs:MSX",
            "size-and-latitude": "surveys.catalogs:SizeAndLatitude",
            "dss2": "surveys.images:DSS2",
            "hash-pictures": "surveys.images:HashPictures",
            "image-file": "surveys.images:ImageFile",
            "iphas": "surveys.images:IPHAS",
            "panstarrs": "surveys.images:PanSTARRS",
            "shs": "surveys.images:SHS",
            "vphas": "surveys.images:VPHAS",
            "wise": "surveys.images:WISE",
            "k2": "surveys.timeseries:K2",
            "kepler": "surveys.timeseries:Kepler",
            "kepseismic": "surveys.timeseries:Kepseismic",
            "mast": "surveys.timeseries:Mast",
            "series-file": "surveys.timeseries:SeriesFile",
            "tess": "surveys.timeseries:TESS",
        }
    )


@hookimpl
def astrosift_steps() -> dict[str, str]:
    """Offer the steps."""
    return _offer(
        {
            "fold-spectrum": "steps.giants:FoldSpectrum",
            "mode-pattern": "steps.giants:ModePattern",
            "mode-scan": "steps.giants:ModeScan",
            "observe-again": "steps.giants:ObserveAgain",
            "perturb-measurements": "steps.giants:PerturbMeasurements",
            "shorten-series": "steps.giants:ShortenSeries",
            "colour-composite": "steps.images:ColourComposite",
            "contiguity-mask": "steps.images:ContiguityMask",
            "crop": "steps.images:Crop",
            "measure-nebula": "steps.images:MeasureNebula",
            "plain": "steps.images:Plain",
            "quotient": "steps.images:Quotient",
            "remove-stars": "steps.images:RemoveStars",
            "resize": "steps.images:Resize",
            "segment-mask": "steps.images:SegmentMask",
            "subtract-stars": "steps.images:SubtractStars",
            "akras-rules": "steps.photometry:AkrasRules",
            "colours": "steps.photometry:Colours",
            "magnitudes": "steps.photometry:Magnitudes",
            "draw-marks": "steps.pictures:DrawMarks",
            "find-target": "steps.pictures:FindTarget",
            "plates": "steps.pictures:Plates",
            "remove-marks": "steps.pictures:RemoveMarks",
            "reorient": "steps.pictures:Reorient",
            "require-dss2": "steps.pictures:RequireDSS2",
            "restretch": "steps.pictures:Restretch",
            "rings": "steps.pictures:Rings",
            "substitute": "steps.pictures:Substitute",
            "clean-light-curve": "steps.seismic:CleanLightCurve",
            "measure-oscillations": "steps.seismic:MeasureOscillations",
            "power-spectrum": "steps.seismic:PowerSpectrum",
            "remove-background": "steps.seismic:RemoveBackground",
            "check-class": "steps.stellar:CheckClass",
            "fit-modes": "steps.stellar:FitModes",
            "measure-hump": "steps.stellar:MeasureHump",
            "period-spacing": "steps.stellar:MeasurePeriodSpacing",
            "scaling-relations": "steps.stellar:ScalingRelations",
            "small-separation": "steps.stellar:MeasureSmallSeparation",
        }
    )


@hookimpl
def astrosift_classifiers() -> dict[str, str]:
    """Offer the classifiers."""
    return _offer(
        {
            "fold-network": "models.giants:FoldNetwork",
            "numax-neighbours": "models.giants:NumaxNeighbours",
            "pattern-network": "models.giants:PatternNetwork",
            "scan-network": "models.giants:ScanNetwork",
            "ring-network": "models.nebulae:RingNetwork",
            "transfer": "models.nebulae:TransferClassifier",
            "gaia-colours": "models.photometry:GaiaClassifier",
            "infrared-colours": "models.photometry:InfraredClassifier",
            "sklearn": "models.sklearn_head:SklearnHead",
        }
    )


@hookimpl
def astrosift_votes() -> dict[str, str]:
    """Offer the rules by which views combine."""
    return _offer(
        {
            "evidence": "votes:Evidence",
            "majority": "votes:Majority",
            "mean": "votes:Mean",
        }
    )


@hookimpl
def astrosift_searches() -> dict[str, str]:
    """Offer the searches of whole images."""
    return _offer({"nebulae": "searches:NebulaSearch"})


@hookimpl
def astrosift_crossmatches() -> dict[str, str]:
    """Offer the matches against known objects."""
    return _offer({"known-nebulae": "searches:KnownNebulae"})


@hookimpl
def astrosift_catalogs() -> dict[str, str]:
    """Offer the catalogues."""
    return _offer(
        {
            "hash": "surveys.images:hash_catalog",
            "hash-resolved": "surveys.images:resolved_hash_catalog",
        }
    )


@hookimpl
def astrosift_plots() -> dict[str, str]:
    """Offer the plots for reports."""
    return _offer(
        {
            "nebula-bands": "searches:plot_bands",
            "seismic-summary": "steps.seismic:plot_summary",
            "epsilon-dnu": "steps.stellar._diagrams:epsilon_figure",
            "period-spacing": "steps.stellar._diagrams:spacing_figure",
            "sample-epsilon": "steps.stellar._diagrams:epsilon_figure",
            "sample-radius": "steps.stellar._diagrams:radius_figure",
            "sample-spacing": "steps.stellar._diagrams:spacing_figure",
        }
    )


@hookimpl
def astrosift_demos() -> dict[str, str]:
    """Offer simulated sources for each model."""
    return _offer(
        {
            "red-giant": "models.giants._demo:simulated_giants",
            "nebula": "models.nebulae._demo:demo_sources",
        }
    )


@hookimpl
def astrosift_checks() -> dict[str, str]:
    """Offer the known answers of services that are not surveys."""
    return _offer(
        {
            "nebula": "models.nebulae._demo:known_answers",
            "simbad": "searches._known:known_answers",
            "sesame": "surveys.images._cds:known_answers",
            "hash": "surveys.images._hash:known_answers",
        }
    )
