import { test } from "vitest";
import { startTracking } from "../../tracking/tracked.ts";
import { compareWithSql } from "./compare.ts";
import type { Declared } from "./shape.ts";

/** An invented ferry company. Values repeat and are often null, so that orders have ties. */
const FERRIES = `
  CREATE TYPE grade AS ENUM ('third', 'second', 'first', 'first-plus');
  CREATE DOMAIN knots AS smallint CHECK (VALUE >= 0);
  CREATE TABLE country (code char(3) PRIMARY KEY, name text NOT NULL, is_island boolean);
  CREATE TABLE port (port_id int PRIMARY KEY, name varchar(20) COLLATE "C", locode text NOT NULL UNIQUE, depth real,
    country_code char(3) REFERENCES country ON DELETE SET NULL);
  CREATE TABLE berth (port_id int REFERENCES port ON DELETE CASCADE, number smallint, length numeric(6, 2), opens time,
    PRIMARY KEY (port_id, number));
  CREATE TABLE ship (id bigint PRIMARY KEY, name text, speed knots, launched date, features text[], facts jsonb,
    home_locode text REFERENCES port (locode) ON DELETE SET NULL ON UPDATE CASCADE, transponder_key text);
  CREATE TABLE certificate (ship_id bigint PRIMARY KEY REFERENCES ship ON DELETE CASCADE, expires date, score float8);
  CREATE TABLE sailor (id uuid PRIMARY KEY, name text, wage numeric, mentor_id uuid REFERENCES sailor ON DELETE SET NULL,
    ship_id bigint REFERENCES ship ON DELETE SET NULL);
  CREATE TABLE route (route_id int PRIMARY KEY, miles int, origin_id int NOT NULL REFERENCES port ON DELETE CASCADE,
    destination_id int REFERENCES port ON DELETE SET NULL);
  CREATE TABLE sailing (sailing_id int PRIMARY KEY, route_id int REFERENCES route ON DELETE CASCADE, departs timestamptz,
    ship_id bigint REFERENCES ship ON DELETE SET NULL, port_id int, berth_number smallint,
    FOREIGN KEY (port_id, berth_number) REFERENCES berth ON DELETE SET NULL ON UPDATE CASCADE);
  CREATE TABLE passenger (email text PRIMARY KEY, name text, born date, decks int[]);
  CREATE TABLE ticket (sailing_id int REFERENCES sailing ON DELETE CASCADE, seat text, grade grade, price numeric(22, 2),
    passenger_email text REFERENCES passenger ON DELETE SET NULL, is_paid boolean, PRIMARY KEY (sailing_id, seat));
  CREATE TABLE "Skill" (id text PRIMARY KEY, level grade);
  CREATE TABLE "_SailorToSkill" ("A" uuid NOT NULL REFERENCES sailor ON DELETE CASCADE,
    "B" text NOT NULL REFERENCES "Skill" ON DELETE CASCADE, UNIQUE ("A", "B"));
  CREATE INDEX ON ticket (passenger_email); CREATE INDEX ON sailing (departs); CREATE INDEX ON sailing (route_id);

  -- A draw below a limit, by row and column. "maybe" is null for one row in five.
  CREATE FUNCTION draw(n int, salt int, below int) RETURNS int RETURN ('x' || left(md5(n || ' ' || salt), 7))::bit(28)::int % below;
  CREATE FUNCTION maybe(n int, salt int, below int) RETURNS int RETURN CASE WHEN draw(n, -salt, 5) > 0 THEN draw(n, salt, below) END;
  CREATE FUNCTION word(n int) RETURNS text
    RETURN (ARRAY['Ada', 'ada', 'Élan', 'zeal', '100%', 'a_b', 'O''Hara', 'back\\slash', 'say "hi"', '', ' ', '9', '10', '海 😀'])[n % 14 + 1];
  CREATE FUNCTION big(n int) RETURNS bigint RETURN CASE WHEN n % 3 = 0 THEN 9007199254740992 + n ELSE n - 5 END;
  CREATE FUNCTION grade_of(n int) RETURNS grade RETURN (enum_range(NULL::grade))[n + 1];

  INSERT INTO country SELECT 'c' || n, word(n), maybe(n, 1, 2) = 1 FROM generate_series(0, 11) n;
  INSERT INTO port SELECT n, word(maybe(n, 2, 14)), 'L' || n, maybe(n, 3, 9) / 10.0, 'c' || maybe(n, 4, 12) FROM generate_series(0, 24) n;
  INSERT INTO berth SELECT n / 3, n % 3 * 5, maybe(n, 5, 20) * 7.25, time '06:00' + maybe(n, 6, 9) * interval '90.5 s' FROM generate_series(0, 74) n;
  INSERT INTO ship SELECT big(n), word(maybe(n, 7, 14)), maybe(n, 8, 12), date '1999-12-30' + maybe(n, 9, 9),
    (ARRAY['bar', 'pool', 'car deck'])[draw(n, 10, 3) + 1:maybe(n, 11, 4)], ('{"decks": ' || maybe(n, 12, 3) || ', "bow": true}')::jsonb,
    'L' || maybe(n, 13, 25), 'hidden' FROM generate_series(0, 29) n;
  INSERT INTO certificate SELECT big(n), CASE WHEN n = 4 THEN 'infinity' ELSE date '2030-01-01' + maybe(n, 14, 5) END,
    (maybe(n, 15, 7) - 3) / 3.0::float8 FROM generate_series(0, 29, 2) n;
  INSERT INTO sailor SELECT md5(n::text)::uuid, word(maybe(n, 16, 14)), round(maybe(n, 17, 12) - 2, draw(n, 18, 3)),
    md5(maybe(n, 19, 15)::text)::uuid, big(maybe(n, 20, 30)) FROM generate_series(0, 79) n;
  INSERT INTO route SELECT n, maybe(n, 21, 15) * 9 - 20, draw(n, 22, 25), maybe(n, 23, 25) FROM generate_series(0, 49) n;
  INSERT INTO sailing SELECT n, maybe(n, 24, 50), timestamptz '2026-03-29 00:59:59.999Z' + maybe(n, 25, 30) * interval '250 microseconds',
    big(maybe(n, 26, 30)), maybe(n, 27, 25), maybe(n, 28, 3) * 5 FROM generate_series(0, 119) n;
  INSERT INTO passenger SELECT word(n) || n / 14, word(maybe(n, 29, 14)), date '1980-01-01' + maybe(n, 30, 20) * 400,
    (ARRAY[1, 2, 10])[1:maybe(n, 31, 4)] FROM generate_series(0, 55) n;
  INSERT INTO ticket SELECT draw(n, 32, 120), word(draw(n, 33, 6) * 2), grade_of(maybe(n, 34, 4)), 12345678901234567890 + maybe(n, 35, 9) * 0.01,
    word(maybe(n, 36, 14)) || draw(n, 37, 4), maybe(n, 38, 2) = 1 FROM generate_series(0, 499) n ON CONFLICT DO NOTHING;
  INSERT INTO "Skill" SELECT word(n), grade_of(maybe(n, 39, 4)) FROM generate_series(0, 13) n;
  INSERT INTO "_SailorToSkill" SELECT DISTINCT md5(draw(n, 40, 80)::text)::uuid, word(draw(n, 41, 14)) FROM generate_series(0, 199) n`;

const DECLARED: Declared = {
  tables: {
    country: ["country", "code"],
    port: ["port", "port_id"],
    berth: ["berth", "port_id", "number"],
    ship: ["ship", "id"],
    certificate: ["certificate", "ship_id"],
    sailor: ["sailor", "id"],
    route: ["route", "route_id"],
    sailing: ["sailing", "sailing_id"],
    passenger: ["passenger", "email"],
    ticket: ["ticket", "sailing_id", "seat"],
    Skill: ["skill", "id"],
    _SailorToSkill: ["sailorToSkill", "A", "B"],
  },
  links: [
    "port(country_code) country(code) country portCollection",
    "berth(port_id) port(port_id) port berthCollection",
    "ship(home_locode) port(locode) port shipCollection",
    "certificate(ship_id) ship(id) ship certificate",
    "sailor(mentor_id) sailor(id) mentor sailorCollection",
    "sailor(ship_id) ship(id) ship sailorCollection",
    "route(origin_id) port(port_id) origin routeCollection",
    "route(destination_id) port(port_id) destination routeCollectionByDestination",
    "sailing(route_id) route(route_id) route sailingCollection",
    "sailing(ship_id) ship(id) ship sailingCollection",
    "sailing(port_id,berth_number) berth(port_id,number) berth sailingCollection",
    "ticket(sailing_id) sailing(sailing_id) sailing ticketCollection",
    "ticket(passenger_email) passenger(email) passenger ticketCollection",
    "_SailorToSkill(A) sailor(id) sailor sailorToSkillCollection",
    "_SailorToSkill(B) Skill(id) skill sailorToSkillCollection",
  ],
  joins: ["_SailorToSkill sailor(id) Skill(id) skillCollection sailorCollection"],
  unserved: ["transponder_key"],
};

test("random queries on twelve invented tables equal plain SQL, now and at past instants", async () => {
  const declarations = Object.keys(DECLARED.tables).map((table) => ({
    table,
    public: true,
    ignore: table === "ship" ? DECLARED.unserved : [],
  }));
  await compareWithSql(await startTracking(FERRIES, ...declarations), DECLARED, { rounds: 5, queries: 100 });
}, 300_000);
