"""`surefit dbscan`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell
from surefit.cli.loading import from_studies


@options.taking(options.fitting, options.columns, options.reading)
def dbscan(
    file: options.File,
    lat: Annotated[str | None, typer.Option(metavar="COLUMN", help="Latitude, in degrees.")] = None,
    lon: Annotated[str | None, typer.Option(metavar="COLUMN", help="Longitude, in degrees.")] = None,
    eps: Annotated[
        str | None,
        typer.Option(metavar="RADIUS", help="A number or, for places, 500m or 2km. Default: chosen."),
    ] = None,
    min_samples: Annotated[
        int | None, typer.Option(metavar="N", help="The rows within eps that make a spot dense.")
    ] = None,
    labels: options.Labels = None,
    geojson: Annotated[
        str | None, typer.Option(metavar="OUT", help="Write the centres and places as GeoJSON.")
    ] = None,
    scale: options.Scale = True,
    **shared: Any,
) -> None:
    """Find dense clusters of any shape, on a map or among columns, and the noise between them."""
    if geojson is not None and lat is None:
        raise ValueError("--geojson needs places; give --lat and --lon")
    density: dict[str, Any] = {"eps": eps, "min_samples": min_samples, "lat": lat, "lon": lon, "scale": scale}
    fit_and_tell(
        "dbscan",
        file,
        labels=labels,
        further={"GeoJSON": (geojson, from_studies("write_geojson"))},
        **density,
        **shared,
    )
