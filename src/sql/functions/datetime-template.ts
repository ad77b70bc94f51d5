/** The templates that `to_char`, `to_date` and `to_timestamp` share. */
import { cachedByText } from './define.ts';
import { checkPatternLength } from './like.ts';

export interface TemplateField {
  /** In upper case. */
  readonly key: string;
  /** As written, which gives a name its case. */
  readonly spelling: string;
  /** The FM prefix: no padding. */
  readonly isTight: boolean;
  /** `TH`, `th` or nothing. */
  readonly ordinal: string;
}

/** A field, or one character of literal text. */
export type TemplateItem = TemplateField | string;

const KEYS = `A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH
  MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`.split(/\s+/);
const SPELLINGS = ['Day', 'Dy', 'Month', 'Mon', ...KEYS, ...KEYS.map((key) => key.toLowerCase())];
const ITEM = new RegExp(
  `(FM|fm|TM|tm)?(?:(${SPELLINGS.join('|').replaceAll('.', '\\.')})(TH|th)?|"((?:\\\\.|[^"])*)"?|\\\\(")|(.)|$)`,
  'gsu',
);

export const ROMAN_MONTHS = ['I', 'II', 'III', 'IV', 'V', 'VI', 'VII', 'VIII', 'IX', 'X', 'XI', 'XII'];

export const parseTemplate = cachedByText((template): TemplateItem[] => {
  checkPatternLength(template);
  return [...template.matchAll(ITEM)].flatMap(([, prefix = '', spelling, ordinal = '', quoted, quote, character]): TemplateItem[] =>
    spelling === undefined
      ? Array.from(quoted?.replace(/\\(.)/gsu, '$1') ?? quote ?? character ?? '')
      : [{ key: spelling.toUpperCase(), spelling, isTight: prefix !== '', ordinal }]);
});

/** `st`, `nd`, `rd` or `th`, in the case of `spelling`. */
export function ordinalSuffix(digits: string, spelling: string): string {
  const suffix = digits.at(-2) === '1' ? 'th' : (['th', 'st', 'nd', 'rd'][Number(digits.at(-1))] ?? 'th');
  return spelling === 'TH' ? suffix.toUpperCase() : suffix;
}
