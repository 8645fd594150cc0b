// Invented corrections, worded as French buyers word them. They were published on Monday 2 June 2031.
import { expect, test } from "vitest";
import { readMove } from "../../src/ingest/sources/boamp-corrections.ts";

const read = (texts: string | string[], isOverseas = false) => readMove([texts].flat(), "2031-06-02", isOverseas);
const LIMIT = "La date limite de remise des offres";
const NOON = "2031-07-15T10:00:00.000Z";

test.each([
  `${LIMIT} est reportée au mardi 15 juillet 2031 à 12h00.`,
  `${LIMIT} est reportée au mardi 15 juillet à 12:00.`,
  `${LIMIT} est fixée au 15 JUILLET 2031 à 12 heures`,
  `${LIMIT} est reportée du 01/07/2031 à 16h au 15/07/2031 à 12h.`,
  `${LIMIT}, initialement prévue le 1er juillet 2031 à 12h00, est reportée au 15 juil. 2031 à midi.`,
  `${LIMIT} prévue le 1er juillet 2031 est repoussée au 15/07/31, 12h00 (heure de Paris).`,
  `${LIMIT} est reportée au 15.07.2031 à 12h00. Une visite du site est organisée le 20 juin 2031 à 9h.`,
  `${LIMIT} est reportée au 15/07/2031 à 12h00. Les travaux commencent le 1er septembre 2031. Le reste est inchangé.`,
  `${LIMIT} est reportée au 15/07/2031 à 12h00, les autres dispositions restent inchangées.`,
  `Report de la date limite de remise des offres.\nLa nouvelle date est le mardi 15 juillet 2031 à 12h.`,
  "Rubrique : Date et heure limites de réception des plis, Au lieu de 01/07/2031 à 12h00, lire 15/07/2031 à 12h00",
  "Date limite : lire 15/07/2031 à 12h00 au lieu de 01/07/2031 à 12h00",
  "Réception des candidatures. Au lieu de lire : 01/07/2031 à 12h. Il faut lire : 15/07/2031 à 12h",
  "DLRO initiale : 1 juillet 2031 à 14H00\nDLRO mise à jour : 15 juillet 2031 à 12H00",
  "Date limite : 15/07/2031 à 12h, le reste est inchangé",
  "Prolongation de date limite de réception des offres au 15/07/2031 - 12h00.",
  "Date et heure limite de réception des plis : 15 juillet 2031 à 12h00",
  `${LIMIT} est fixée au 15/07/2031 à 12h00, la visite reste obligatoire.`,
  `Les autres dispositions sont inchangées, mais ${LIMIT} est modifiée : 15/07/2031 à 12h00`,
  `Suite à une question, le délai de réponse est prolongé de deux semaines, soit jusqu'au 15/07/2031 à 12h.`,
  `${LIMIT} est décalée au 15/07/2031 à 12h00 pour tous les lots, en raison de la mise à jour du bordereau.`,
  "La Date de Limite de Remise\ndes Offres est modifiée au 15/07/2031 à 12h00.",
  `Au lieu de : ${LIMIT} : 01/07/2031 à 12:00 Lire : ${LIMIT} : 15/07/2031 à 12:00`,
  `${LIMIT} du 01/07/2031 à 12h00 est annulée et remplacée par le 15/07/2031 à 12h00`,
])("%j moves the deadline", (text) => expect(read(text)).toEqual({ deadline: NOON }));

test.each([
  "Rubrique : Lot 1, Au lieu de N°2031090, lire N°20312090",
  "6.3 Critères d'attribution, lire Valeur technique",
  "La date limite pour poser des questions est reportée au 25/06/2031 à 12h.",
  "Les questions sont admises 8 jours avant la date limite de remise des offres, soit le 23/06/2031 à 12h.",
  "Date d'ouverture des offres : Au lieu du 02/07/2031, lire 16/07/2031",
  "Délai de validité des offres : 120 jours à compter de la date limite de réception des offres",
  `Le bordereau des prix a été remplacé. ${LIMIT} reste inchangée.`,
  `${LIMIT} n'est pas modifiée : 01/07/2031`,
  `${LIMIT} reste fixée au 01/07/2031 à 12h00.`,
  "La date limite de fin des travaux est reportée au 30/06/2032 à 12h00.",
])("%j leaves it", (text) => expect(read(text)).toEqual({}));

test.each([
  `${LIMIT} est reportée.`,
  `${LIMIT} du 1er juillet 2031 à 12h est reportée à une date ultérieure.`,
  `${LIMIT} fixée au 01/07/2031 à 12h est repoussée de deux semaines.`,
  `${LIMIT} est reportée au lundi 15 juillet 2031 à 12h00.`,
  `${LIMIT} est reportée au 15/07/2030 à 12h00.`,
  `${LIMIT} est reportée au 31/06/2031 à 12h00.`,
  `${LIMIT} est reportée au 15 mai à 12h00.`,
  `Pour le lot 2, ${LIMIT} est reportée au 15/07/2031 à 12h00.`,
  "Remise des candidatures : 08/07/2031 à 12h, remise des offres : 15/07/2031 à 12h",
  "Heure limite de réception des plis : au lieu de 12h00, lire 16h00",
  "Au lieu de 01/07/2031 à 12h00, lire 15/07/2031 à 12h00",
  "Une visite est ajoutée et la date limite est reportée au 15/07/2031 à 12h.",
  "Le délai de consultation est prolongé d'une semaine.",
  // Another date.
  "Visite obligatoire, date limite : au lieu de 10/06/2031, lire 20/06/2031 à 12h",
  "La date limite de téléchargement du dossier est reportée au 20/06/2031 à 12h00.",
  "La visite préalable à la remise des offres est reportée au 20/06/2031 à 10h00",
  "La plateforme de dépôt des offres sera indisponible le 20/06/2031 à 8h00",
  `${LIMIT} finales est reportée au 15/07/2031 à 12h`,
  `${LIMIT} est reportée. Le dossier modifié sera mis en ligne le 20/06/2031 à 14h00.`,
  `${LIMIT} est prolongée de 15 jours après le 01/07/2031 à 12h.`,
  `La visite et ${LIMIT} sont reportées : 20/06/2031 à 10h00, le 15/07/2031 à 12h00`,
  // The old date.
  `${LIMIT} est reportée au 08/07/2031 à 12h00. Erratum : il s'agit du 15/07/2031.`,
  `Par un précédent avis, ${LIMIT} a été reportée au 08/07/2031 à 12h00.`,
  "Report de la date limite de remise des offres prévue le 01/07/2031 à 12h00.",
  `${LIMIT} fixée au 01/07/2031 à 12h00 est suspendue.`,
  `${LIMIT} : 01/07/2031 à 12h00. Cette date est repoussée d'une semaine.`,
  `${LIMIT} : 01/07/2031 à 10h00, lire 12h00`,
  `Supprimer : ${LIMIT} : 01/07/2031 à 12h00`,
  // Not decided, or not for all.
  "La demande de report de la date limite de remise des offres au 15/07/2031 à 12h00 est refusée.",
  `${LIMIT} pourrait être reportée au 15/07/2031 à 12h00.`,
  `Si le dossier change, ${LIMIT} est reportée au 15/07/2031 à 12h00.`,
  `Pour les lots A et B, ${LIMIT} est reportée au 15/07/2031 à 12h00.`,
  `${LIMIT} est reportée au 15/07/2031 à 12h00 sauf pour la plomberie.`,
  // An hour or a year that would be misread.
  `${LIMIT} est reportée au 15/07/2031 à 12h.30`,
  `${LIMIT} est reportée au 15/07/2031 à midi et demi`,
  `${LIMIT} est reportée au 15/07/2031 à 4h de l'après-midi`,
  `${LIMIT} est reportée au 15/07/2301 à 12h00`,
  // Other words for it.
  "Suite aux questions des candidats, la clôture est repoussée au 15/07/2031 à 12h00.",
  "Un délai supplémentaire de deux semaines est accordé.",
  `${LIMIT} du 01/07/2031 n'est pas maintenue.`,
  "Le montant dépasse le seuil - Le marché est annulé",
])("%j puts it in doubt", (text) => expect(read(text)).toEqual({ doubt: text }));

test.each([
  [`${LIMIT} est reportée au 15 juillet 2031.`, false, "2031-07-15T21:59:59.999Z"],
  [`${LIMIT} est reportée au 15 juillet 2031 à 12h (heure locale).`, false, NOON],
  [`${LIMIT} est reportée au 15 juillet 2031 à 12h (heure Antilles).`, false, NOON],
  [`${LIMIT} est reportée au 15 juillet 2031 à 12h.`, true, NOON],
])("%j gives the day, and leaves the hour in doubt", (text, isOverseas, deadline) => {
  expect(read(text, isOverseas)).toEqual({ deadline, doubt: text });
});

test("several texts must agree", () => {
  const moved = `${LIMIT} est reportée au 15/07/2031 à 12h00`;
  expect(read([moved, "Visite : lire 20/06/2031", moved])).toEqual({ deadline: NOON });
  expect(read(["Concerne uniquement le lot 2", moved]).deadline).toBeUndefined();
  expect(read([moved, moved.replace("15/", "16/")]).deadline).toBeUndefined();
});
