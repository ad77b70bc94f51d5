const NAMES_BY_OFFSET: readonly (readonly [hoursEast: number, names: string])[] = [
  [-10, 'HST'], [-9, 'AKST'], [-8, 'PST AKDT'], [-7, 'MST PDT'], [-6, 'CST MDT'], [-5, 'EST CDT COT PET'], [-4, 'AST EDT BOT'],
  [-3.5, 'NST'], [-3, 'ADT BRT UYT'], [-2.5, 'NDT'], [-2, 'BRST'], [0, 'Z ZULU UT UTC UCT GMT WET'], [1, 'CET MET MEZ BST WAT'],
  [2, 'EET CEST MEST MESZ SAST IST'], [3, 'EEST EAT MSK IDT'], [3.5, 'IRT'], [4, 'MSD'], [4.5, 'AFT'], [5, 'PKT UZT'],
  [5.75, 'NPT'], [6, 'BDT'], [6.5, 'MMT'], [7, 'ICT'], [8, 'AWST HKT MYT PHT SGT'], [9, 'JST KST'], [9.5, 'ACST'], [10, 'AEST'],
  [10.5, 'ACDT'], [11, 'AEDT'], [12, 'NZST'], [13, 'NZDT'],
];

/** The common abbreviations, with PostgreSQL's default meanings: IST is Israel and CST is Chicago. */
export const ZONE_ABBREVIATIONS: ReadonlyMap<string, number> = new Map(
  NAMES_BY_OFFSET.flatMap(([hours, names]) => names.split(' ').map((name) => [name, hours] as const)),
);
