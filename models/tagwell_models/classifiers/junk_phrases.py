"""What people write in a field that they don't want to fill in."""

import re

ENGLISH_FILLER = re.compile(
    r"""n\ ?a | none | null | nil | nan | undefined | unknown | blank | empty | untitled | loading
    | not\ (?:applicable|available|specified|sure|really|at\ (?:this\ time|the\ moment))
    | no(?:pe|\ comments?|\ thanks|\ thank\ you|\ idea|\ answer|\ opinion)? | tb[acd]
    | (?:nothing|none)(?:\ (?:really|else|much|more|further|yet|special|specific|in\ particular
        |at\ all|for\ now|at\ (?:this\ time|the\ moment)|to\ (?:say|add|report)|comes\ to\ mind
        |thanks))*
    | idk | dunno | (?:i\ )?(?:dont|do\ not)\ know | (?:prefer\ not\ to|rather\ not)\ say
    | none\ of\ your\ business
    | (?:please\ )?(?:select|choose)(?:\ one)? | \#(?:n\ a|ref|value) | object\ object
    | (?:this\ is\ |just\ )?(?:a\ )?test(?:ing|\ message)? | dummy | foo(?:\ ?bar)? | blah
    | lorem\ ipsum.* | abc | xyz | xx | asd | qwe | zxc | sdf | hi | hello | ok | yes | me""",
    re.VERBOSE,
)
"""Matches the output of `words`, joined by spaces."""

NON_ANSWERS = {
    "de": """keine Angabe, keine Angaben, k.A., keine, kein, keiner, keins, nichts, nix, nein, ja,
        unbekannt, entfällt, nicht zutreffend, trifft nicht zu, nicht angegeben, nicht vorhanden,
        nicht bekannt, keine Ahnung, weiß nicht, ich weiß nicht, ich weiß es nicht, egal, leer,
        kein Kommentar, nein danke, ohne, ohne Angabe, bitte wählen, bitte auswählen, hallo,
        guten Tag, Testnachricht, das ist ein Test, dies ist ein Test, nichts Besonderes""",
    "fr": """aucun, aucune, rien, néant, non, oui, inconnu, inconnue, sans objet, s/o, r.a.s.,
        rien à signaler, rien à dire, rien à ajouter, rien de spécial, non renseigné, non précisé,
        non applicable, non concerné, non communiqué, je ne sais pas, je sais pas, ne sais pas,
        ne sait pas, n.s.p., aucune idée, sans commentaire, pas de commentaire, aucun commentaire,
        non merci, vide, veuillez choisir, veuillez sélectionner, sélectionnez, choisir, bonjour,
        salut, essai, ceci est un test""",
    "es": """ninguno, ninguna, nada, nada más, nada en especial, nada que añadir, sí, no aplica,
        no aplicable, no procede, no corresponde, no sé, no lo sé, ni idea, no sabe, ns/nc, n/d,
        no tengo, no disponible, desconocido, sin comentarios, sin comentario, sin datos,
        sin especificar, sin respuesta, no gracias, prefiero no decirlo, prefiero no decir, vacío,
        seleccione, seleccionar, seleccione una opción, hola, buenos días, prueba,
        esto es una prueba""",
    "pt": """nenhum, nenhuma, nada a declarar, nada a dizer, nada a acrescentar, não, não sei,
        sei lá, não se aplica, não aplicável, não informado, não tenho, não possuo, não obrigado,
        não obrigada, desconhecido, sem comentários, sem resposta, sem informação, vazio,
        prefiro não dizer, prefiro não informar, selecione, olá, oi, bom dia, teste,
        isto é um teste""",
    "it": """nessuno, nessuna, niente, nulla, niente da dire, niente da aggiungere, non so,
        non lo so, non saprei, boh, non applicabile, non disponibile, non specificato,
        non pertinente, sconosciuto, nessun commento, nessuna risposta, no grazie, vuoto,
        preferisco non rispondere, seleziona, ciao, buongiorno, prova, questa è una prova""",
    "nl": """geen, niets, niks, nee, n.v.t., niet van toepassing, onbekend, geen idee, weet niet,
        weet ik niet, ik weet het niet, geen commentaar, geen opmerkingen, geen mening,
        geen antwoord, niet opgegeven, nee bedankt, zeg ik liever niet, leeg, maak een keuze,
        selecteer, hoi, dit is een test""",
    "pl": """brak, brak danych, brak uwag, brak odpowiedzi, brak informacji, nic, nie, tak,
        nie dotyczy, nie wiem, nie mam, nie podano, nie mam zdania, nie dziękuję, nieznany, żaden,
        żadna, żadne, bez komentarza, wybierz, cześć, dzień dobry, to jest test""",
    "tr": """yok, yoktur, hiç, hiçbiri, hiçbir şey, hayır, evet, bilmiyorum, bilinmiyor,
        fikrim yok, yorum yok, bilgi yok, cevap yok, belirtilmemiş, belirtilmedi, geçerli değil,
        belirtmek istemiyorum, hayır teşekkürler, seçiniz, lütfen seçiniz, merhaba, selam,
        deneme""",
    "ar": """لا يوجد, لا توجد, لايوجد شيء, لا شيء, لا شئ, لا, نعم, لا أعرف, لا أعلم, لا أدري,
        لا ينطبق, لا تعليق, بدون, بدون تعليق, غير معروف, غير محدد, غير متوفر, غير متاح, لا شكرا,
        فارغ, اختر, يرجى الاختيار, مرحبا, السلام عليكم, تجربة, اختبار""",
    "zh": """无, 無, 暂无, 暫無, 没有, 沒有, 没, 没有了, 没什么, 否, 是, 不知道, 不清楚, 不详, 不詳,
        未知, 不适用, 不適用, 未填写, 未填寫, 无意见, 没意见, 无可奉告, 保密, 随便, 空, 略,
        请选择, 請選擇, 你好, 您好, 测试, 測試, 测试一下""",
    "ja": """なし, ナシ, 無し, ない, 無い, ないです, ありません, 特になし, 特に無し, とくになし,
        特にない, 特にないです, 特にありません, 特にございません, 該当なし, 不明, 未定, 未記入,
        未回答, 無回答, わからない, 分からない, わかりません, 分かりません, いいえ, はい,
        ノーコメント, 選択してください, こんにちは, テスト, てすと, テストです""",
    "ko": """없음, 없다, 없어요, 없습니다, 무, 해당 없음, 해당 사항 없음, 특이 사항 없음, 의견 없음,
        딱히 없음, 모름, 몰라요, 모르겠습니다, 잘 모르겠습니다, 미정, 무응답, 비공개, 아니요,
        아니오, 네, 예, 선택, 선택하세요, 선택해 주세요, 안녕하세요, 테스트, 테스트입니다""",
}
"""Whole values, by language. Letter case, accents, spaces and punctuation are ignored."""
