"""`dga info`: where a model came from."""

from dga.cli import options

EXAMPLE = "dga info --model site.dga"


def info(model: options.ModelPath = None, output_format: options.ReportFormat = "table") -> None:
    """Show a model's inputs, settings and figures."""
    import json

    from dga.model import load_model
    from dga.reports.model_info import describe, facts

    loaded = load_model(model)
    print(json.dumps(facts(loaded), indent=2) if output_format == "json" else describe(loaded))
