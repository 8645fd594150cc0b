// Regions are free text, but NUTS codes form a tree, and some sources name the same places by other codes.

/** By NUTS code. TED names countries by their three-letter ISO codes. */
const COUNTRIES =
  `AL=ALB AT=AUT BA=BIH BE=BEL BG=BGR CH=CHE CY=CYP CZ=CZE DE=DEU DK=DNK EE=EST EL=GRC EL=GR ES=ESP FI=FIN
  FR=FRA HR=HRV HU=HUN IE=IRL IS=ISL IT=ITA LI=LIE LT=LTU LU=LUX LV=LVA ME=MNE MK=MKD MT=MLT NL=NLD NO=NOR PL=POL PT=PRT
  RO=ROU RS=SRB SE=SWE SI=SVN SK=SVK TR=TUR UA=UKR UK=GBR UK=GB XK=XKX`
    .split(/\s+/)
    .map((pair) => pair.split("=") as [string, string]);

/** The departments of each French NUTS 2 region, in the order of their NUTS 3 codes. BOAMP names them as `FR-95`. */
const DEPARTMENTS = `10=75,77,78,91,92,93,94,95 B0=18,28,36,37,41,45 C1=21,58,71,89 C2=25,39,70,90 D1=14,50,61 D2=27,76
  E1=59,62 E2=02,60,80 F1=67,68 F2=08,10,51,52 F3=54,55,57,88 G0=44,49,53,72,85 H0=22,29,35,56 I1=24,33,40,47,64
  I2=19,23,87 I3=16,17,79,86 J1=11,30,34,48,66 J2=09,12,31,32,46,65,81,82 K1=03,15,43,63 K2=01,07,26,38,42,69,73,74
  L0=04,05,06,13,83,84 M0=2A,2B Y1=971 Y2=972 Y3=973 Y4=974 Y5=976`
  .split(/\s+/)
  .flatMap((region) => {
    const departments = region.slice(3).split(",");
    const digit = (index: number) => (departments.length > 1 ? index + 1 : 0);
    return departments.map((number, index) => [`FR${region.slice(0, 2)}${digit(index)}`, `FR-${number}`] as const);
  });

/** The NUTS code of each place that has another name. */
export const REGION_ALIASES = new Map([...COUNTRIES, ...DEPARTMENTS].map(([code, alias]) => [alias, code]));

const COUNTRY = `(${[...new Set(COUNTRIES.map(([code]) => code))].join("|")})`;

/** Only these countries have letters at the first level, so that `EST` or `CHN` is no part of `ES` or `CH`. */
export const NUTS = new RegExp(
  `^(${COUNTRY}|(${COUNTRY}[0-9Z]|DE[A-G]|FR[B-MY]|IT[C-I]|TR[A-C]|UK[C-N])[0-9A-Z]{0,2})$`,
);
