"""Says which query parameters track a reader, and so are no part of a page's key.

A name that is added here changes stored keys. `stages/tagging/page_moves.py` moves those pages.
"""

import re

from detrack import DEFAULT_PATTERNS

from tagwell_core.hashing import digest

AMBIGUOUS = frozenset(
    """_ _t ad_group_id afc btag cache campaign_id cb context continue cvid email fb_comment_id ftag
    gci janet mailid mbid nd newsletter next nocache oex origin otc picid pid pin_id r rand random
    recipient redirect_to ref return_to session_id si sid sns social source taid timestamp ts ucid
    view_id visit_id visitor_id""".split()  # noqa: SIM905
)
"""The names in detrack's list that some sites use to choose their content."""
NAMES = frozenset(name.lower() for name in DEFAULT_PATTERNS) - AMBIGUOUS
FAMILIES = re.compile(
    r"(utm|mtm|itm|hsa|oly|vero|matomo|piwik|bsft|sfmc|ajs|_ga|__cf_chl)_.*|adobe_mc(_.*)?"
    r"|pk_kwd|(g|ms|ym|yz)clid|srsltid|igsh|elqtrack|ck_subscriber_id|_kx|_sp|rdt_cid|mc_tc"
    r"|mibextid|ref_src|wt\.mc_id|hss_channel"
)
"""The prefixes that a vendor owns, and the names that detrack lacks."""
VERSION = digest(*sorted(NAMES), FAMILIES.pattern)


def is_tracker(name: str) -> bool:
    """Say whether a parameter's name, in lower case, is a tracker's."""
    return name in NAMES or FAMILIES.fullmatch(name) is not None
