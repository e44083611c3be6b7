# The headings that exports give each field of a stream, the likeliest first.
# Case, accents, spaces and punctuation are ignored, and so are words such as "your" and "required".
registrations:
  id: [
    registration id, registrant id, attendee id, attendee number, attendee no,
    confirmation number, confirmation no, registration number, submission id,
    response id, entry id, campaign member id, record id, lead id, contact id, person id,
    teilnehmer id, teilnehmernummer, teilnehmer nr,
    registrierungsnummer, datensatz id, n° de participant,
    numéro de participant, id de fiche d'informations, id de registro, número de registro,
    número de asistente, número de inscrição, id do registro, deelnemersnummer, 登録番号, 受付番号]
  job_title: [
    job title, position title, job position, business title, current title,
    professional title, designation, position, job role, occupation, profession, job,
    berufsbezeichnung, jobtitel, stellenbezeichnung, positionsbezeichnung, jobbezeichnung,
    intitulé du poste, intitulé de poste, titre du poste, poste, fonction, cargo, puesto,
    puesto de trabajo, título del puesto, qualifica, posizione, ruolo, mansione, functietitel,
    functie, função, stanowisko, befattning, stilling, pozice, iş unvanı, unvan, ünvan, görev,
    должность, посада, 役職, 役職名, 肩書き, 职位, 职务, 職位, 職稱, 직함, 직책, 직위, المسمى الوظيفي,
    الوظيفة, jabatan, ตำแหน่ง, chức vụ, title, funktion, beruf, beroep, profesión, profissão,
    professione, role, titel, titre, título, titolo]
  company: &company [
    company, company name, company / account, company/organization, company/organisation,
    organization, organisation, organization name, organisation name, account name, employer,
    business name, name of company, associated company, primary associated company, firm,
    institution, affiliation, firma, firmenname, unternehmen, unternehmensname,
    name des unternehmens, arbeitgeber, société, entreprise, nom de l'entreprise,
    nom de la société, raison sociale, empresa, nombre de la empresa, compañía, organización,
    razón social, nome da empresa, organização, azienda, nome azienda, nome dell'azienda, società,
    ragione sociale, bedrijf, bedrijfsnaam, organisatie, nazwa firmy, företag, virksomhed,
    společnost, şirket, şirket adı, firma adı, компания, организация, название компании,
    компанія, 会社名, 会社, 企業名, 貴社名, 勤務先, 公司, 公司名称, 公司名稱, 单位名称, 회사, 회사명,
    الشركة, اسم الشركة, perusahaan, บริษัท, công ty, account]
  country: [
    work country, business country, company country, country, country/region, country or region,
    country/territory, country name, mailing country, primary country, country of residence,
    address country, home country, billing country, shipping country, country code,
    country/region code, mailing country code, land, land/region, pays, pays/région, país,
    país/región, país/região, paese, nazione, kraj, země, ülke, страна, країна, 国, 国名, 国/地域,
    国家, 国家/地区, 國家, 국가, الدولة, البلد, negara, ประเทศ, quốc gia, ip country]
  attendee_type: [
    attendee type, registration type, registrant type, participant type, visitor type,
    delegate type, badge type, attendee category, registration category, ticket type, pass type,
    ticket name, ticket class, admission item, teilnehmertyp, teilnehmerart, besuchertyp,
    registrierungstyp, ticketart, tickettyp, ticketkategorie, type de participant,
    type d'inscription, type de billet, type de badge, tipo de asistente, tipo de participante,
    tipo de registro, tipo de inscripción, tipo de entrada, tipo de inscrição, tipo de ingresso,
    tipo di partecipante, tipo di registrazione, tipo di biglietto, type deelnemer,
    soort ticket, typ uczestnika, rodzaj biletu, katılımcı türü, bilet türü, тип участника,
    тип билета, 参加区分, 来場者区分, 参加種別, チケット種別, 参会类型, 票种, 참가 유형, 참가 구분,
    نوع التذكرة, نوع المشارك, contact type, member type, ticket, lifecycle stage]
  message: [
    message, enquiry, inquiry, how can we help, how can we help you, questions or comments,
    questions/comments, comments, comment, additional comments, question, questions, request,
    nachricht, anfrage, mitteilung, kommentar, kommentare, bemerkung, bemerkungen, anmerkungen,
    demande, commentaire, commentaires, mensaje, consulta, comentarios, comentario,
    observaciones, mensagem, observações, messaggio, richiesta, commenti, bericht, opmerkingen,
    wiadomość, uwagi, meddelande, mesaj, сообщение, комментарий, お問い合わせ内容, メッセージ,
    備考, 留言, 备注, 문의 내용, 메시지, الرسالة, pesan, notes, note, remarks, notas, description,
    beschreibung]
  email: &email [
    email, email address, work email, work email address, business email, business email address,
    e-mail-adresse, adresse e-mail, adresse mail, adresse électronique, courriel,
    correo electrónico, correo, dirección de correo electrónico, endereço de e-mail,
    indirizzo e-mail, posta elettronica, e-mailadres, adres e-mail, e-post, e-posta,
    электронная почта, эл. почта, メールアドレス, メール, 邮箱, 电子邮件, 电子邮箱, 電子郵件, 이메일,
    البريد الإلكتروني]
  at: [
    registration date, date registered, registered at, registered on, submitted at, submitted on,
    submission date, order date, timestamp, anmeldedatum, registrierungsdatum, date d'inscription,
    fecha de registro, fecha de inscripción, data de inscrição, data di registrazione,
    inschrijfdatum, дата регистрации, 登録日, 登録日時, 注册时间]
  first_name: &first_name [
    given name, forename, vorname, prénom, nombre de pila, primeiro nome, voornaam, imię, имя]
  last_name: &last_name [
    surname, family name, nachname, familienname, nom de famille, apellido, apellidos, sobrenome,
    cognome, achternaam, nazwisko, soyadı, фамилия, 姓]
  phone: &phone [
    phone number, work phone, business phone, telephone, mobile phone, mobile, telefon,
    telefonnummer, teléfono, telefone, telefoon, телефон, 電話番号, 电话]
  form: [form name, form title, formular, formulaire, formulario]
companies:
  id: [company id, account id, organization id, organisation id, record id, datensatz id,
    account number, customer id, customer number, kundennummer]
  name: *company
  description: [company description, account description, business description, about, about us,
    company profile, overview, summary, beschreibung, descripción, descrição, descrizione,
    beschrijving, opis, описание, 事業内容, 公司简介]
  domain: [company domain name, company domain, domain name, website, website url, company website,
    web site, homepage, webseite, site web, sitio web, sito web]
  tags: [keywords, specialties, specialities]
  parent_id: [parent id, parent account id, parent company id, parent organization id,
    parent organisation id]
  aliases: [aliases, alias, other names, also known as, former names, dba]
  industry: [industry, industries, branche, secteur, industria, 業種, 行业]
pages:
  url: &url [page url, permalink, canonical url, link, address, page location, article url]
  title: [page title, headline, post title, article title, titel, überschrift, titre, título,
    titolo, заголовок, タイトル, 标题]
  text: [body, body text, article text, full text, content, post content, inhalt, contenu, texte,
    contenido, texto, testo, tekst, текст, 本文, 正文]
page-views:
  url: *url
  visitor: &visitor [visitor id, anonymous id, client id, user pseudo id]
  at: [timestamp, event time, event timestamp, occurred at, date time, zeitstempel]
interactions:
  type: [interaction type, activity type, event type, activity, action]
  visitor: *visitor
  email: *email
  first_name: *first_name
  last_name: *last_name
  phone: *phone
  at: [
    timestamp, event time, event timestamp, occurred at, clicked at, scanned at, scan time,
    scan date, check-in time, activity date, date time, date, zeitstempel, zeitpunkt, datum,
    fecha, 日時]
  title: [session title, session name, session, webinar title, asset name]
  text: [session description, abstract]
