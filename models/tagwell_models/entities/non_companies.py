"""What people write in a form's company field when they have no company to name."""

import re

from tagwell_models.entities.name_normalization import name_words

_ANSWERS = """
    n/a, none, no, nil, null, no company, no employer, not applicable, unknown, test, test company,
    company, my company, company name, self, myself, me, self-employed, self-employment, freelance,
    freelancer, freelancing, independent, independent consultant, independent contractor,
    consultant, contractor, sole trader, sole proprietor, individual, private, private individual,
    personal, home, homemaker, student, PhD student, grad student, graduate student,
    university student, retired, unemployed, not employed, not working, between jobs, job seeker,
    looking for work, open to work, confidential, undisclosed, prefer not to say, stealth,
    stealth mode, stealth startup, startup, other, various,

    selbstständig, selbständig, selbstaendig, selbststaendig, selbstständiger, selbstständige,
    freiberuflich, freiberuflich tätig, Freiberufler, Freiberuflerin, Freelancerin,
    Einzelunternehmer, Einzelunternehmerin, privat, Privatperson, Studentin, Schüler, Schülerin,
    Rentner, Rentnerin, im Ruhestand, arbeitslos, arbeitssuchend, arbeitsuchend, keine,
    keine Firma, keine Angabe,

    indépendant, indépendante, travailleur indépendant, auto-entrepreneur, auto-entrepreneuse,
    micro-entrepreneur, profession libérale, à mon compte, particulier, étudiant, étudiante,
    retraité, retraitée, sans emploi, demandeur d'emploi, en recherche d'emploi, aucun, aucune,

    autónomo, autónoma, independiente, trabajador independiente, cuenta propia, por cuenta propia,
    particular, estudiante, jubilado, jubilada, desempleado, desempleada, ninguno, ninguna,
    sin empresa, no aplica,

    independente, trabalhador independente, conta própria, por conta própria, profissional liberal,
    pessoa física, estudante, aposentado, aposentada, desempregado, desempregada, nenhum, nenhuma,
    sem empresa, não se aplica,

    libero professionista, libera professionista, lavoratore autonomo, lavoratrice autonoma,
    privato, studente, studentessa, pensionato, pensionata, disoccupato, disoccupata, nessuno,
    nessuna,

    zzp, zzp'er, zelfstandig, zelfstandige, eenmanszaak, privé, gepensioneerd, werkloos,
    werkzoekend, geen, n.v.t.,

    egenföretagare, frilans, frilansare, frilanser, selvstændig, selvstendig, privatperson,
    studerande, studerende, pensionär, ingen, yrittäjä, yksityishenkilö, opiskelija,

    samozatrudniony, samozatrudniona, samozatrudnienie, własna działalność, wolny strzelec,
    osoba prywatna, studentka, emeryt, emerytka, bezrobotny, bezrobotna, brak, nie dotyczy,
    OSVČ, SZČO, živnostník, na volné noze, egyéni vállalkozó, magánszemély, liber profesionist,
    ελεύθερος επαγγελματίας, ιδιώτης, φοιτητής, φοιτήτρια,

    serbest, serbest çalışan, serbest meslek, bireysel, öğrenci, emekli, işsiz, çalışmıyorum, yok,

    фриланс, фрилансер, самозанятый, самозанятая, самозайнятий, частное лицо, физическое лицо,
    приватна особа, студент, студентка, пенсионер, безработный, безработная, не работаю, нет, немає,

    عمل حر, أعمال حرة, مستقل, طالب, طالبة, متقاعد, لا يوجد, شغل آزاد, دانشجو,
    עצמאי, עצמאית, פרילנסר, סטודנט, סטודנטית, אין, स्वरोजगार, फ्रीलांसर, छात्र, कोई नहीं,

    自由职业, 自由职业者, 自由職業, 自由工作者, 个体户, 个人, 学生, 學生, 退休, 待业, 无业,
    无, 無, 暂无, 没有, フリーランス, 個人, 個人事業主, 自営業, 無職, なし, 特になし,
    프리랜서, 자영업, 개인, 개인사업자, 학생, 대학생, 무직, 없음,

    wiraswasta, pekerja lepas, pribadi, mahasiswa, pelajar, tidak ada, tự do, làm tự do, cá nhân,
    sinh viên, không có, ฟรีแลนซ์, อาชีพอิสระ, ธุรกิจส่วนตัว, นักศึกษา, ไม่มี
"""
_GENDER_ENDING = re.compile(r"(?<=\w{4})(?:[/*:·]-?(?:in|[aer])|\((?:in|[aer])\))$", re.IGNORECASE)
"""The second ending of "Freiberufler/in", "autónomo/a" and "étudiant(e)"."""


def _key(answer: str) -> str:
    return "".join(name_words(_GENDER_ENDING.sub("", answer.strip())))


_KEYS = frozenset(map(_key, _ANSWERS.split(",")))


def is_non_company(text: str) -> bool:
    """Say whether a text is an answer such as "Freelance / student". "Self Inc." is a company."""
    return _key(text) in _KEYS or all(_key(part) in _KEYS for part in text.split("/"))
