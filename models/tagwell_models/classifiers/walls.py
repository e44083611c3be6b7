"""Detects a wall: a cookie notice, a paywall or an error message in place of a page.

A wall speaks to its reader in set phrases. An article about cookies or privacy does not.
"""

import re
from functools import cache

from tagwell_models.languages import detect_language

CLEAR_PHRASES = {
    "en": r"""(?:we|(?:this|our) (?:web)?site) (?:also )?(?:uses?|stores?) (?:\w+ ){0,2}cookies
        (?:enable|turn on|requires?) (?:javascript|cookies)
        javascript is (?:disabled|required)""",
    "de": r"""(?:wir|\w*seite|website) (?:verwende|nutz|benutz|setz)\w+ (?:\w+ ){0,3}cookies
        aktivieren sie javascript | javascript (?:\w+ )?aktivier\w+""",
    "fr": r"""(?:nous utilisons|site(?: web)? utilise) (?:\w+ ){0,2}cookies
        active[rz] (?:le )?javascript""",
    "es": r"""(?:utilizamos|usamos|(?:sitio|web|página) (?:utiliza|usa)) (?:\w+ ){0,2}cookies
        (?:activ|habilit)(?:a|e|ar) javascript""",
    "pt": r"""(?:utilizamos|usamos|site (?:utiliza|usa)) (?:\w+ ){0,2}cookies
        (?:ativ|habilit)(?:e|ar) o javascript""",
    "it": r"""(?:utilizziamo|usiamo|sito(?: web)? (?:utilizza|usa|fa uso)) (?:\w+ ){0,2}cookies?
        (?:abilita|attiva)(?:re)? javascript""",
    "nl": r"""(?:wij|we|(?:web)?site) (?:gebruik|plaats|ma+k)\w+ (?:\w+ ){0,3}cookies
        schakel javascript in | javascript (?:in te schakelen|inschakelen)""",
    "pl": r"""(?:używamy|korzystamy|wykorzystujemy|stosujemy) (?:\w+ ){0,2}(?:cookies?|ciastecz\w+)
        (?:strona|serwis|witryna) (?:używa|korzysta|wykorzystuje) (?:\w+ ){0,2}cookies?
        włącz (?:obsługę )?javascript""",
    "tr": r"""çerez\w* (?:\w+ )?kullan(?:ıyoruz|ır|maktadır|maktayız|ıyor|ılmaktadır|ılıyor)
        javascript\S* etkinleştir\w*""",
    "ar": r"""(?:نستخدم|يستخدم (?:هذا الموقع|موقعنا)|الموقع يستخدم) ملفات (?:تعريف )?الارتباط
        (?:تفعيل|تمكين) (?:javascript|جافا ?سكريبت)""",
    "zh": r"""(?:我[们們]|本[网網]?站|此[网網]站)[会會]?使用 ?cookies?
        (?:启用|啟用|开启) ?javascript""",
    "ja": r"""
        (?:当|この|本)(?:ウェブ)?サイト.{0,60}?(?:cookie|クッキー).{0,12}?[使利]用し\w{0,4}ます
        (?:cookie|クッキー)を[使利]用しています | javascript ?を有効に\w*""",
    "ko": r"""쿠키를 (?:사용|이용)(?:합니다|하고 있습니다)
        (?:javascript|자바스크립트)를 (?:활성화|사용하도록)\w*""",
}
"""What only a site says: that it uses cookies, or needs JavaScript.

The patterns are in lower case, by language. A line break or a spaced bar ends a pattern.
"""
PHRASES = {
    "en": r"""we and our (?:\d+ )?partners | we (?:value|respect|care about) your privacy
        (?:accept|reject|allow|decline|manage|customi[sz]e) (?:all|cookies)
        (?:accept|manage|customi[sz]e) (?:your )?(?:preferences|choices|settings|options)
        cookie (?:settings|preferences|policy|notice) | by (?:clicking|continuing)
        you (?:can|may) (?:change|withdraw|manage|opt)
        your (?:\w+ )?(?:consent|experience|privacy|browser|permission|device)
        you are (?:a )?human | you(?: are|'re) not a robot | just a moment | access denied
        (?:page|404) not found | 403 forbidden | page you (?:are looking for|requested)
        bad gateway | service unavailable | internal server error
        (?:disable|turn off) your ad ?blocker | already a subscriber
        (?:subscribe|register|sign in|log in) to (?:continue|read|view)""",
    "de": r"""wir und unsere (?:\d+ )?partner
        alle (?:cookies )?(?:akzeptieren|ablehnen|zulassen)
        cookie-?(?:einstellungen|richtlinie) | einstellungen verwalten | stimmen sie
        ihren? (?:einwilligung|zustimmung|privatsphäre|browser|auswahl)
        ihrem (?:gerät|browser) | unserer datenschutzerklärung
        seite (?:wurde |konnte )?(?:leider )?nicht gefunden | (?:gesuchte|angeforderte) seite
        zugriff verweigert | interner serverfehler | kein roboter | ein mensch sind
        um weiterzulesen | bereits abonnent | fehler [45]0\d""",
    "fr": r"""(?:nous et|avec) nos (?:\d+ )?partenaires | tout (?:accepter|refuser)
        (?:accepter|refuser|gérer|paramétrer|paramètres) (?:tous )?[ldm]es (?:cookies|choix)
        continuer sans accepter | en (?:cliquant|poursuivant|continuant)
        votre (?:consentement|expérience|vie privée|navigateur|navigation|appareil|accord)
        vous pouvez (?:modifier|retirer|changer|gérer)
        page (?:introuvable|non trouvée|demandée|que vous (?:re)?cherchez) | accès refusé
        erreur interne du serveur | pas un robot | réservée? aux abonnés | déjà abonné
        erreur [45]0\d""",
    "es": r"""nosotros y nuestros (?:\d+ )?socios
        (?:aceptar|rechazar) (?:tod[oa]s?|(?:las )?cookies)
        (?:política|configuración) de cookies | al (?:hacer clic|continuar) | si continúas?
        [st]u (?:consentimiento|experiencia|privacidad|navegador|dispositivo)
        puedes? (?:cambiar|retirar|configurar)
        página (?:no encontrada|solicitada|que (?:buscas?|estás? buscando)) | acceso denegado
        error interno del servidor | no (?:eres|es) un robot | para seguir leyendo
        ya (?:eres|es) suscriptor | error [45]0\d""",
    "pt": r"""nós e (?:os )?nossos (?:\d+ )?parceiros
        (?:aceitar|rejeitar) (?:tudo|todos|cookies)
        (?:política|definições|configurações) de cookies | ao (?:clicar|continuar)
        (?:seu|sua) (?:consentimento|experiência|privacidade|navegador|dispositivo)
        acesso negado | erro interno do servidor
        página (?:não (?:foi )?encontrada|solicitada|que (?:você )?procura) | não é um robô
        para continuar (?:lendo|a ler) | já é assinante | erro [45]0\d""",
    "it": r"""noi e i nostri (?:\d+ )?partner | (?:accetta|rifiuta) (?:tutt[oi]|i cookie)
        (?:impostazioni|informativa) (?:dei |sui )?cookie | cliccando | continuando a navigare
        (?:tuo|tua) (?:consenso|esperienza|privacy|browser|dispositivo)
        puoi (?:modificare|revocare|gestire)
        pagina (?:non trovata|richiesta|che (?:stai cercando|cerchi)) | accesso negato
        errore interno del server | non sei un robot | per continuare a leggere
        sei già abbonato | errore [45]0\d""",
    "nl": r"""wij en onze (?:\d+ )?partners
        alles? (?:cookies )?(?:accepteren|weigeren|toestaan)
        cookie-?(?:instellingen|beleid|verklaring)
        door (?:op .{1,30} te klikken|verder te gaan)
        (?:uw|je|jouw) (?:toestemming|ervaring|privacy|browser|voorkeuren|apparaat)
        toegang geweigerd | pagina (?:is )?niet gevonden | pagina die (?:u|je) zoekt
        interne serverfout | geen robot bent | om verder te lezen | al abonnee | fout [45]0\d""",
    "pl": r"""my i nasi (?:\w+ )?partnerzy | (?:(?:za)?akceptuj\w?|odrzuć) wszystk\w+ | klikając
        (?:ustawienia|polity\w+) (?:plików )?cookies? | wyrażasz zgodę
        możesz (?:zmienić|wycofać) | (?:twoj|swoj)\w+ (?:zgod|prywatnoś|przeglądar|urządzeni)\w+
        nie znaleziono strony | strona nie (?:została znaleziona|istnieje) | której szukasz
        odmowa dostępu | wewnętrzny błąd serwera | nie jesteś robotem | aby czytać dalej
        błąd [45]0\d""",
    "tr": r"""tümünü (?:kabul et|reddet) | çerez (?:ayarları|politika|tercih)\w* | devam ederek
        (?:deneyiminiz|gizliliğiniz|tarayıcınız|tercihleriniz)\w* | kabul etmiş
        sayfa bulunamadı | aradığınız sayfa | erişim reddedildi | erişim engellendi
        sunucu hatası | robot olmadığınızı | okumaya devam etmek için""",
    "ar": r"""نحن وشركاؤنا | (?:قبول|رفض) الكل | (?:إعدادات|سياسة) ملفات | بالنقر | فإنك توافق
        تجربتك | خصوصيتك | موافقتك | متصفحك | الصفحة غير موجودة
        الصفحة (?:المطلوبة|التي تبحث عنها) | لم يتم العثور على الصفحة | تم رفض الوصول
        الوصول مرفوض | خطأ (?:داخلي )?في الخادم | لست روبوت\w* | لمواصلة القراءة | خطأ [45]0\d""",
    "zh": r"""我[们們]和我[们們]的合作 | (?:接受|拒[绝絕])(?:全部|所有) | 全部(?:接受|拒[绝絕])
        cookie ?(?:设置|設定|政策) | [继繼][续續](?:浏览|瀏覽|使用本) | 即表示您
        您的(?:[浏瀏][览覽]|体验|體驗|[隐隱]私|同意) | [页頁]面(?:不存在|未找到)
        找不到(?:该)?[页頁网網][面页頁] | 您(?:访问|要找|请求)的页面 | 访问被拒绝 | 拒绝访问
        服务器内部错误 | 内部服务器错误 | 不是机器人 | [订訂][阅閱]后继续阅读""",
    "ja": r"""すべて(?:を)?(?:受け入れる|拒否|許可|同意)
        (?:cookie|クッキー) ?(?:の)?(?:設定|ポリシー|使用に同意) | 同意したものと | 閲覧を続け
        お使いのブラウザ | お探しの(?=ページ|記事) | ページ[がは]見つかりません\w*
        アクセスが拒否されました | 内部サーバーエラー | ロボットではありません | 続きを読むには
        会員限定です""",
    "ko": r"""모두 (?:수락|거부|허용|동의) | 쿠키 (?:설정|정책|사용에 동의)
        계속 (?:이용|사용|탐색)하\w+ | 귀하의 (?:동의|브라우저) | 페이지를 찾을 수 없습니다
        (?:요청하신|찾으시는) 페이지 | (?:접근이|액세스가) 거부되었습니다 | 내부 서버 오류
        로봇이 아닙니다 | 계속 읽으려면""",
}
"""What a wall says, but a person who writes about a site may say too."""
SENTENCE = re.compile(r"[^.!?\n。！？؟]+")
MAX_NOTICE_LENGTH = 1000
MIN_LENGTH_TO_DETECT_LANGUAGE = 200


def is_wall(text: str) -> bool:
    """Say whether most of a text is a cookie notice, a paywall or an error message."""
    # Searching a long text for every language's phrases would be slow.
    is_long = len(text) >= MIN_LENGTH_TO_DETECT_LANGUAGE
    language = detect_language(text) if is_long else None
    pattern = _pattern(language)
    lowered = text.replace("İ", "i").lower()
    sentences = SENTENCE.findall(lowered)
    # Counting down stops the search half-way through an ordinary page.
    wall_length = sum(map(len, sentences))
    for sentence in sentences:
        if wall_length <= 0.5 * len(text):
            break
        if not pattern.search(sentence):
            wall_length -= len(sentence)
    if wall_length <= 0.5 * len(text):
        return False
    # One set phrase in a sentence of someone's own ("I get access denied") is no wall.
    phrases = pattern.findall(lowered)
    if len(phrases) > 1 or len("".join(phrases)) > 0.5 * len(text):
        return True
    return _pattern(language, only_clear=True).search(lowered) is not None


def is_notice(paragraph: str) -> bool:
    """Say whether a paragraph of a page is a site's notice about cookies or JavaScript."""
    if len(paragraph) > MAX_NOTICE_LENGTH:
        return False
    return bool(_pattern(None, only_clear=True).search(paragraph.lower())) and is_wall(paragraph)


@cache
def _pattern(language: str | None, only_clear: bool = False) -> re.Pattern[str]:
    """Compile the phrases of a language and of English, or for None those of all languages."""
    tables = [CLEAR_PHRASES] if only_clear else [CLEAR_PHRASES, PHRASES]
    phrases = [
        phrase
        for table in tables
        for code, lines in table.items()
        if language is None or code in (language, "en")
        for phrase in re.split(r"\n +| \| ", lines.strip())
    ]
    # Chinese, Japanese and Arabic join a word to its neighbours, so only Latin letters delimit.
    return re.compile(rf"(?:(?<![a-z])|(?![a-z]))(?:{'|'.join(phrases)})(?:(?![a-z])|(?<![a-z]))")
