import pytest

from tagwell_models.classifiers.junk import is_junk

JUNK = [
    *["", "n/a", "N.A.", "-", "???", "x", "12345", "+44 20 7946 0000", "test", "Test 123"],
    *["asdf", "asdfasdf", "qwerty", "sdkjfhsdkjf", "xxxx", "jkjkjk", "n/a\n-\nnone"],
    "Lorem ipsum dolor sit amet",
    "Before you go on\nWe use cookies to improve your experience. By clicking Accept all, you "
    "agree to their use. You can change your mind in Cookie settings.",
    "This website uses cookies to ensure you get the best experience. Got it",
    "We value your privacy\nWe and our 812 partners store and access information on a device, "
    "such as cookies, and process personal data for personalised advertising and audience "
    "research. With your permission we may use precise geolocation data. Accept Reject",
    "Please enable JavaScript to view this site.",
    "Just a moment...\nVerify you are human",
    "404 Not Found",
]
REAL = [
    *["CEO", "HR", "VP", "IT", "R&D", "C++", "3D artist", "Test engineer", "Tester", "社長"],
    *["Property", "Liberty", "Sales", "Flask", "SVP", "Bar", "n/a\nWe build wind turbines"],
    *["3M", "Cookie policy analyst at a law firm"],
    "Access denied when I open the webinar page",
    "I get access denied. Can you help me log in to my account?",
    "How do I manage my preferences?",
    "Our partners want a demo. Our experience is in retail.",
    "Regulator fines shop over cookies\nThe shop's banner said “we use cookies” and offered only "
    "an Accept all button. The regulator found that consent was not freely given. Privacy "
    "groups welcomed the fine, which is the largest this year. The shop will appeal.",
    "Chocolate cookies\nBake the cookies for twelve minutes and let them cool.",
]


@pytest.mark.parametrize("text", JUNK)
def test_filler_and_walls_are_junk(text):
    assert is_junk(text)


@pytest.mark.parametrize("text", REAL)
def test_short_values_and_texts_about_walls_are_not(text):
    assert not is_junk(text)


FOREIGN_JUNK = [
    *["Keine Angabe", "k. A.", "Je ne sais pas.", "No aplica", "nao sei", "Niente", "n.v.t."],
    *["Nie dotyczy", "BİLMİYORUM", "لا يوجد", "لا اعرف", "无", "特になし。", "해당없음"],
    *["ㅁㄴㅇㄹ", "ㅋㅋㅋ", "ああああ", "あ", "شسيبل", "фыва", "azerty", "qsdfgh", "❤️"],
    *["Nothing much really", "No idea!"],
    "Wir verwenden Cookies, um Inhalte zu personalisieren. Alle akzeptieren",
    "Ce site utilise des cookies pour mesurer son audience.",
    "Utilizamos cookies propias y de terceros para analizar el tráfico.",
    "Este site usa cookies para melhorar a sua experiência.",
    "Pagina non trovata\nLa pagina che stai cercando non esiste.",
    "Deze website maakt gebruik van cookies. Alles accepteren",
    "Ta strona korzysta z plików cookie w celach statystycznych.",
    "Size daha iyi hizmet sunmak için çerezleri kullanıyoruz.",
    "نستخدم ملفات تعريف الارتباط لتحسين تجربتك.",
    "本网站使用Cookie来改善服务。继续浏览即表示您同意。",
    "お探しのページは見つかりませんでした。",
    "페이지를 찾을 수 없습니다",
    "Wir und unsere 140 Partner speichern Informationen auf Ihrem Gerät und verarbeiten Daten für "
    "personalisierte Werbung. Mit Ihrer Zustimmung nutzen wir genaue Standortdaten, um Anzeigen "
    "zu messen. Sie können Ihre Einwilligung jederzeit widerrufen. Alle akzeptieren",
]
FOREIGN_REAL = [
    *["Geschäftsführer", "Wert", "Hertz", "bezwzględny", "jajka", "treze", "Müdür", "مدير"],
    *["医", "僧", "왕", "माँ", "Keine Rechnung erhalten", "无法登录", "テストエンジニア"],
    "Beim Öffnen des Tickets steht Zugriff verweigert, bitte helfen Sie mir",
    "La CNIL sanctionne un marchand pour ses cookies. L'entreprise fera appel de la décision.",
    "クッキーの作り方。バターと砂糖を混ぜて、十二分焼きます。",
]


@pytest.mark.parametrize("text", FOREIGN_JUNK)
def test_junk_is_found_in_other_languages(text):
    assert is_junk(text)


@pytest.mark.parametrize("text", FOREIGN_REAL)
def test_words_of_other_languages_are_not_junk(text):
    assert not is_junk(text)


@pytest.mark.parametrize("text", ["11-50", "722511", "10,000+", "B", "AAA", "XX-12", "0"])
def test_codes_are_junk_unless_they_are_allowed(text):
    assert is_junk(text)
    assert not is_junk(text, allow_codes=True)


@pytest.mark.parametrize("text", ["", "-", "N/A", "TBD", "asdfgh", "Test 123", "keine Angabe"])
def test_filler_is_junk_even_where_codes_are_allowed(text):
    assert is_junk(text, allow_codes=True)
