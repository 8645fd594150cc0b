// What publishers call their columns, in lower case and with letters alone.

/** By field, patterns for a column's name, the surest first. */
export const COLUMN_NAMES: Record<string, RegExp[]> = {
  id: [
    /^(id|uid|uuid|key|ref|identifier|ocid)$/,
    /[a-z]id$(?<!valid|paid|aid|bid)/,
    /reference|referencia|expediente|aktenzeichen|kenmerk|(number|numero|nummer|numer|номер|code)$/,
    /^(codigo|codice)(?!cpv|postal|estado)/,
  ],
  titles: [
    /^(title|titre|titel|titulo|titolo|tytuł?)$/,
    /title|titre|titel|titulo|intitule/,
    /^(name(en)?|nom|naam|nombre|nome|nazwa|nazev|objet|objeto|oggetto|bezeichnung|название|наименование|назва)$/,
    /(grant|program|programme|opportunity|call|scheme|project)name$/,
  ],
  descriptions: [
    /^(description|descripcion|descricao|descrizione|beschreibung|omschrijving|opis|описание|resum[eo]n?)$/,
    /description|summary|synopsis|purpose|abstract/,
  ],
  status: [/^(status|statut|estado|stato|situacao|статус)$/, /status$/],
  issuer: [
    /^(issuer|funder|buyer|agency|acheteur|ente|orgao|organismo|auftraggeber|vergabestelle|zamawiajacy|заказчик)(name)?$/,
    /agency|funder|buyer|authority|organi[sz]ation|department|sponsor|organo(de)?contratacion|aanbestedende/,
  ],
  url: [/^(url|link|lien|enlace|website|ссылка)$/, /url|link$/],
  topics: [/categor|kategor|категори|topics?$|themes?$|tags$|sectors?$|cpv/],
  regions: [/^(regione?s?|regiao|регион|country|countries|nuts)$/],
  opens_at: [/^open(s|ing)?(date|at)$/, /open(s|ing)?date|ouverture/],
  // An "end date" is as often that of the contract, so it is left to the person.
  closes_at: [
    /^(deadline|clos(es?|ing)(date|at)?|duedate)$/,
    /(date|fecha|data)(de|di)?(limite|cierre|encerramento|expiracao|scadenza|chiusura)|inscric(ao|oes)fim/,
    /deadline|clos(es?|ing)date|duedate|cloture|frist|plazo(de)?presentacion|^plazo$|scadenza|sluiting|terminskładania|окончаниеподачи/,
  ],
  published_at: [/publi(shed|cation|cacion|cacao)|pubblicazione|veroffentlich/],
  amount_min: [/floor|min(imum)?(amount|award|grant)|(amount|award|grant|funding|contributo|montant|importe)min/],
  amount_max: [
    /ceiling|max(imum)?(amount|award|grant)|(amount|award|grant|funding|contributo|montant|importe)max/,
    /^(amount|montant|bedrag|importe)$/,
  ],
  budget_total: [/budget|presupuesto|dotazione|avail(able)?funds|total(funding|amount)/],
  amount: [/^(amount|value|estimatedvalue|montant|importe|importo|price|цена)$/, /(amount|value)$|^valor|presupuesto/],
  currency: [/currency$|^(devise|moneda|moeda|valuta|wahrung|waluta)$/],
};

export const CLOSING_TIME =
  /^(deadline|clos(es?|ing)|due)(time|hour)$|^(heure|hora|ora)(de|di)?(limite|cloture|cierre|encerramento|scadenza)$|^sluitingstijd$/;
