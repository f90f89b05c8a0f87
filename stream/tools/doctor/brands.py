"""The brands in force, with those saved on the page."""

from collections.abc import Iterator

from ensemble.errors import InputError
from stream.services.scorer.rules import NO_BRANDS
from stream.settings import Settings
from stream.tools.doctor.survey import Finding, Survey, failure_of, ok, warning
from stream.watch.in_force import read_brands


def check_brands(survey: Survey, settings: Settings) -> Iterator[Finding]:
    is_refused = survey.topic("watch").forbids("Read")
    try:
        brands = None if is_refused else read_brands(settings)
    except InputError:
        return  # The settings file has a bad rule, which the first check has reported.
    watched = list(brands.watched.values()) if brands else []
    saved = [each.rule for each in watched if each.origin == "page"]
    problems = [warning(*each) for brand in saved for each in brand.warnings()]
    problems += [
        warning(f"The saved rule of {name!r} is ignored. {why}", "Remove it on the page.")
        for name, why in (brands.skipped if brands else {}).items()
    ]
    if not (settings.brands or saved) and settings.scorer.only_brands:
        problems.append(
            warning(
                "scorer.only_brands skips nothing while there is no brand.",
                "Add one on the page, or as [[brands]] in the settings file.",
            )
            if brands
            else failure_of(NO_BRANDS)
        )
    from_page = f"{len(saved)} from the page" if brands else "the page's cannot be read"
    from_file = len(watched) - len(saved) if brands else len(settings.brands)
    yield from problems or [ok(f"{from_file} from the settings, and {from_page}.")]
