"""The legal forms of companies: those that cleanco lists, and those that it lacks."""

from itertools import chain

from cleanco.termdata import terms_by_country, terms_by_type

PUBLISHED = frozenset(chain(*terms_by_type.values(), *terms_by_country.values()))

ORDINARY_WORDS = """
    amba ans cio coop cpt dat ead ent epe etat fcp fie gie gte pse psu private sae sal sca scs
    secs sem sep ses sia sogepa spa stg tapui teo tmi unlimited vat
"""
"""Published forms that also end many names. Like those of two letters, they count only if they
are written in pieces, as "S.p.A." is."""

FINAL = """
    ab, ag, as, bv, co, ev, hb, kb, kg, kk, lp, nv, oü, oy, sa, se, sl, ug,
    cos, pbc, mbh, slu, sab, sab de cv, publ, pty, pvt, sdn, berhad, tbk, persero,
    pao, jsc, pjsc, ojsc, cjsc, fze, fzco, fzllc, dmcc, wll, qsc, qpsc, bsc, kscp,
    private limited, proprietary limited, public limited company, public company limited,
    limited liability company, joint stock company, aktiengesellschaft, haftungsbeschränkt, ggmbh,
    aktiebolag, sociedad anónima, sociedad limitada, sociedade anônima, société anonyme,
    società per azioni, eireli, spółka akcyjna, spółka z ograniczoną odpowiedzialnością,
    şti, limited şirketi, anonim şirketi, san ve tic, san tic, sanayi ve ticaret, ticaret ve sanayi,
    ذ م م, ش ذ م م, ش م م, ش م ع, ش م ك, ش م ل, ش م ب, المحدودة, בע מ, 公司
"""
"""Forms that end a name."""

EITHER_END = """
    株式会社, 有限会社, 合同会社, 股份有限公司, 有限责任公司, 有限責任公司, 有限公司,
    주식회사, 유한회사
"""
"""Forms that start or end a name, often with no space between."""

INITIAL = "pt, uab, ooo, oao, zao, pao, pjsc, ojsc, jsc, sarl, شركة"
"""Forms that start a name. "SAS" and "AB" do too, but are more often a part of it."""

SHORT_EITHER_END = "株, 有, 주, ооо, оао, зао, пао, ао, тов, тоо, еоод, оод"
"""Forms that start or end a name as a word of their own, as in "(株)"."""

NAMESAKES = "Merck KGaA, Prudential plc, Target Pty Ltd"
"""Only their legal form tells these from an unrelated company of the same name."""

ENGLISH = "and co company cos corp corporation inc incorporated limited llc llp lp ltd plc pty pte"
"""The forms that writers put in one another's place."""
