// Invented replies in each service's shape, with the documents that they must give. Nothing here is real.
import { euRow, release } from "./upstream.ts";

/** Each reply has this where the service names a contact person, who must not be stored. */
const CONTACT = "Invented Contact, contact@example.org";

interface Sample {
  /** The search reply, then any details. */
  replies: any[];
  documents: Record<string, object>;
}

const TOPIC_PAGE = "https://ec.europa.eu/info/funding-tenders/opportunities/portal/screen/opportunities/topic-details/";
const euGrant = { instrument_type: "grant", issuer: "European Commission" };
const action = {
  action: "MOSS-01 - Research",
  minContribution: 1e6,
  maxContribution: 2e6,
  budgetYearMap: { 2091: "4000000", 2092: 2e6 },
};

const eu: Sample = {
  replies: [
    {
      totalResults: 2,
      results: [
        euRow("MOSS-01", {
          status: ["31094501"],
          callIdentifier: ["MOSS"],
          descriptionByte: ["<p>Roofs &amp; walls</p>"],
          keywords: ['["MOSS-01","MOSS","Green roofs"]'],
          startDate: ["2091-06-01T00:00:00.000+0000"],
          deadlineDate: ["2091-09-15T00:00:00.000+0000", "2092-01-15T00:00:00.000+0000"],
          budgetOverview: [JSON.stringify({ budgetTopicActionMap: { 7: [action] } })],
          supportInfo: [CONTACT],
        }),
        euRow("FERN-02-CANCELLED", { keywords: ["[]"] }),
      ],
    },
  ],
  documents: {
    "MOSS-01": {
      ...euGrant,
      titles: { en: "Call MOSS-01" },
      descriptions: { en: "Roofs & walls" },
      status: "announced",
      topics: ["Green roofs"],
      references: ["MOSS", "MOSS-01"],
      url: `${TOPIC_PAGE}MOSS-01`,
      application_window: {
        opens_at: "2091-05-31T22:00:00.000Z",
        closes_at: "2091-09-15T15:00:00.000Z",
        deadlines: ["2091-09-15T15:00:00.000Z", "2092-01-15T16:00:00.000Z"],
      },
      funding: { amount_min: 1e6, amount_max: 2e6, budget_total: 6e6, currency: "EUR" },
    },
    "FERN-02": {
      ...euGrant,
      titles: { en: "Call FERN-02-CANCELLED" },
      status: "cancelled",
      references: ["FERN-02"],
      url: `${TOPIC_PAGE}FERN-02-CANCELLED`,
    },
  },
};

const hit = (id: string, title: string, closeDate: string) => ({
  id,
  title,
  agency: "Bureau of Ponds ",
  oppStatus: "posted",
  openDate: "07/01/2025",
  closeDate,
});
const opportunity = (id: string, title: string, window = {}) => ({
  titles: { en: title },
  issuer: "Bureau of Ponds",
  status: "open",
  url: `https://www.grants.gov/search-results-detail/${id}`,
  application_window: { opens_at: "2025-07-01T04:00:00.000Z", ...window },
});
const labels = (...all: string[]) => all.map((description) => ({ description }));

const grantsGov: Sample = {
  replies: [
    {
      errorcode: 0,
      data: {
        hitCount: 3,
        oppHits: [hit("1", "Frogs &amp; newts", "12/01/2061"), hit("2", "Reeds", ""), hit("3", "Lilies", "01/01/2076")],
      },
    },
    {
      errorcode: 0,
      data: {
        id: 1,
        opportunityTitle: "Frogs & newts",
        ost: "POSTED",
        docType: "synopsis",
        agencyDetails: { agencyName: "Bureau of Ponds" },
        synopsis: {
          agencyName: CONTACT,
          synopsisDesc: "<p>Counts frogs.</p>",
          postingDateStr: "2025-07-01-00-00-00",
          responseDateStr: "2061-12-01-00-00-00",
          awardFloor: "none",
          awardCeiling: "9000",
          estimatedFunding: "45000",
          applicantEligibilityDesc: "Owners of a pond",
          applicantTypes: labels("Towns", "Counties"),
          fundingInstruments: labels("Cooperative Agreement", "Grant"),
          fundingActivityCategories: labels("Environment"),
        },
      },
    },
  ],
  documents: {
    1: {
      ...opportunity("1", "Frogs & newts", { closes_at: "2061-12-02T04:59:59.999Z" }),
      descriptions: { en: "Counts frogs." },
      instrument_type: "grant",
      topics: ["Environment"],
      funding: { amount_max: 9000, budget_total: 45_000, currency: "USD" },
      eligibility: {
        rules: [
          { id: "applicant_note", text: "Owners of a pond" },
          { id: "applicant_type", field: "applicant.type", operator: "in", value: ["Counties", "Towns"] },
        ],
      },
    },
    2: opportunity("2", "Reeds"),
    3: opportunity("3", "Lilies"),
  },
};

const avis = (idweb: string, fields: object) => ({
  idweb,
  objet: `Avis ${idweb} `,
  nomacheteur: "Ville d&#39;Exemple",
  dateparution: "2025-07-01",
  nature: "APPEL_OFFRE",
  ...fields,
});
const fromAvis = (id: string, fields: object) => ({
  titles: { fr: `Avis ${id}` },
  issuer: "Ville d'Exemple",
  published_at: "2025-06-30T22:00:00.000Z",
  ...fields,
});
const lot = (amount: string, cpv: string) => ({
  "cac:ProcurementProject": {
    "cac:MainCommodityClassification": { "cbc:ItemClassificationCode": { "#text": cpv } },
    "cac:RealizedLocation": { "cac:Address": { "cbc:CountrySubentityCode": { "#text": "FRK21" } } },
    "cac:RequestedTenderTotal": { "cbc:EstimatedOverallContractAmount": { "@currencyID": "EUR", "#text": amount } },
  },
  "cac:TenderingProcess": {
    "cac:TenderSubmissionDeadlinePeriod": { "cbc:EndDate": "2091-08-01+02:00", "cbc:EndTime": "12:00:00+02:00" },
  },
});
const eforms = {
  ContractNotice: {
    "cac:Contact": CONTACT,
    "cac:ProcurementProjectLot": [lot("100.10", "34100000"), lot("200.20", "34144900")],
  },
};
const boampRecords = [
  avis("91-1", {
    type_marche: "FOURNITURES",
    code_departement: "1,38",
    url_avis: "https://example.org/91-1",
    donnees: JSON.stringify({ EFORMS: eforms }),
  }),
  avis("91-2", {
    datelimitereponse: "2091-01-10T00:00:00+00:00",
    donnees: JSON.stringify({
      OBJET: { CPV_OBJ: "45212200, 45313100", CODE_NUTS: "FR301" },
      DELAI: { AUTRES: ", à 16 h 30" },
    }),
  }),
  avis("91-3", {
    etat: "RECTIFICATIF",
    donnees: JSON.stringify({
      MAPA: { rectificatif: { infosRectif: { rubDelais: "ReceptionOffres", lireDate: "2091-08-01T12:00:00" } } },
    }),
  }),
  avis("91-4", { etat: "ANNULATION", annonce_lie: "91-2" }),
];
const closesInAugust = { closes_at: "2091-08-01T10:00:00.000Z" };

const boamp: Sample = {
  replies: [{ total_count: 4, results: boampRecords }],
  documents: {
    "91-1": fromAvis("91-1", {
      status: "open",
      notice_type: "tender",
      contract_nature: "supplies",
      regions: ["FR-01", "FR-38", "FRK21"],
      topics: ["34100000", "34144900"],
      url: "https://example.org/91-1",
      application_window: closesInAugust,
      estimated_value: { amount: 300.3, currency: "EUR" },
    }),
    "91-2": fromAvis("91-2", {
      status: "cancelled",
      notice_type: "tender",
      regions: ["FR301"],
      topics: ["45212200", "45313100"],
      application_window: { closes_at: "2091-01-10T15:30:00.000Z" },
      related_ids: ["91-4"],
    }),
    "91-3": fromAvis("91-3", { status: "open", notice_type: "correction", application_window: closesInAugust }),
    "91-4": fromAvis("91-4", { status: "cancelled", notice_type: "cancellation", related_ids: ["91-2"] }),
  },
};
const boampV1: Sample = { ...boamp, replies: [{ nhits: 4, records: boampRecords.map((fields) => ({ fields })) }] };

const fromTed = (id: string, fields: object) => ({
  titles: { en: id },
  url: `https://ted.europa.eu/en/notice/-/detail/${id}`,
  ...fields,
});

const ted: Sample = {
  replies: [
    {
      totalNoticeCount: 4,
      notices: [
        {
          "publication-number": "1-2091",
          "publication-date": "2025-07-01+02:00",
          "form-type": "competition",
          "notice-title": { eng: "Tram rails", hun: "Villamossínek" },
          "buyer-name": { ces: ["Město Příklad"] },
          "buyer-email": [CONTACT],
          "contract-nature": ["works", "works"],
          "classification-cpv": ["45234121", "34946000", "45234121"],
          "place-of-performance": ["CZE", "CZ010"],
          "deadline-receipt-tender-date-lot": ["2091-10-20+02:00"],
          "total-value": 1500,
          "total-value-cur": ["CZK"],
        },
        { "publication-number": "2-2091", "form-type": "planning" },
        { "publication-number": "3-2091", "form-type": "cont-modif", "total-value": 9, "total-value-cur": ["EUR"] },
        { ND: "4-2091", PD: "2022-02-07+01:00", RN: ["000009-2021"] },
      ],
    },
  ],
  documents: {
    "1-2091": fromTed("1-2091", {
      titles: { en: "Tram rails", hu: "Villamossínek" },
      status: "open",
      notice_type: "tender",
      contract_nature: "works",
      issuer: "Město Příklad",
      regions: ["CZ010", "CZE"],
      topics: ["34946000", "45234121"],
      published_at: "2025-06-30T22:00:00.000Z",
      application_window: { closes_at: "2091-10-20T21:59:59.999Z" },
      estimated_value: { amount: 1500, currency: "CZK" },
    }),
    "2-2091": fromTed("2-2091", { status: "announced", notice_type: "planning" }),
    "3-2091": fromTed("3-2091", { status: "closed", notice_type: "modification" }),
    "4-2091": fromTed("4-2091", {
      status: "closed",
      published_at: "2022-02-06T23:00:00.000Z",
      related_ids: ["9-2021"],
    }),
  },
};

const DATE = "2025-07-01T09:00:00+01:00";
const items = [
  { additionalClassifications: [{ scheme: "CPV", id: "60000000" }], deliveryAddresses: [{ region: "UKK4" }] },
];
const fromRelease = (id: string, fields: object) => ({
  titles: { en: id },
  published_at: "2025-07-01T08:00:00.000Z",
  ...fields,
});
const transport = { topics: ["60000000"], regions: ["UKK4"], contract_nature: "services" };

const ocds: Sample = {
  replies: [
    {
      releases: [
        release("ocds-x-1", DATE, {
          buyer: { name: "Borough of Example" },
          parties: [{ contactPoint: { name: CONTACT } }],
          tender: {
            title: "School buses",
            description: "Three routes. ",
            status: "active",
            mainProcurementCategory: "services",
            value: { amount: 80_000, currency: "GBP" },
            tenderPeriod: { endDate: "2091-08-01T11:00:00+01:00" },
            documents: [{ id: DATE, url: "https://example.org/notice/1" }],
            items,
          },
        }),
        release("ocds-x-2", DATE, { tag: ["planning"] }),
        release("ocds-x-3", DATE, {
          tag: ["award", "contract"],
          awards: [{ mainProcurementCategory: "services", items }],
        }),
        release("ocds-x-4", DATE, { tag: ["award"], contracts: [{ amendments: [{ id: "1" }] }] }),
      ],
    },
  ],
  documents: {
    "ocds-x-1": fromRelease("ocds-x-1", {
      ...transport,
      titles: { en: "School buses" },
      descriptions: { en: "Three routes." },
      status: "open",
      notice_type: "tender",
      issuer: "Borough of Example",
      url: "https://example.org/notice/1",
      application_window: closesInAugust,
      estimated_value: { amount: 80_000, currency: "GBP" },
    }),
    "ocds-x-2": fromRelease("ocds-x-2", { status: "announced", notice_type: "planning" }),
    "ocds-x-3": fromRelease("ocds-x-3", { ...transport, status: "closed", notice_type: "award" }),
    "ocds-x-4": fromRelease("ocds-x-4", { status: "closed", notice_type: "modification" }),
  },
};

export const SAMPLES: [source: string, sample: Sample][] = [
  ["eu", eu],
  ["grants-gov", grantsGov],
  ["boamp", boamp],
  ["boamp", boampV1],
  ["ted", ted],
  ["ocds", ocds],
];
