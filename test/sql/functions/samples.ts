// Inputs for the comparison with PostgreSQL: edges first, then seeded random values. Some are invalid on purpose.
export function seeded(seed) {
  const next = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let t = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    t ^= t + Math.imul(t ^ (t >>> 7), 61 | t);
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  return { next, below, pick: (items) => items[below(items.length)] };
}

export const SEED = Number(process.env.SEED ?? 1);
const { next, below, pick } = seeded(SEED);
const times = (count, make) => Array.from({ length: count }, make);
const digits = (count) => times(count, () => below(10)).join('');
const sign = () => pick(['', '', '-']);
const two = (limit, from = 0) => String(from + below(limit)).padStart(2, '0');
const date = () => `${pick([1900 + below(200), 2000 + below(40), 1000 + below(8000)])}-${two(12, 1)}-${two(28, 1)}`;
const moment = () => `${date()}${pick([' ', 'T'])}${two(24)}:${two(60)}:${two(60)}${pick(['', `.${digits(1 + below(7))}`])}`;
const list = (text) => text.split(/\||\n\s*/);

const DATETIMES = list(`infinity|-infinity|epoch|2024-02-29|2023-02-29|2024-13-01|0001-01-01|0001-12-31 BC|4714-11-24 BC|4714-11-23 BC
  294276-12-31 23:59:59.999999|294277-01-01|5874897-12-31|5874898-01-01|1969-12-31 23:59:59.999999|2255-06-05 23:47:34.740992
  1684-07-28 00:12:25.259008|2024-03-10 02:30|2024-11-03 01:30|2024-11-03 05:30Z|2024-11-03 06:30Z|2024-01-31 24:00:00|2021-01-03
  2024-01-01 24:00:01|2016-12-31 23:59:60|20240229|240229|20240229T101112|March 5, 2024|5 Mar 2024 4:05 PM|2024-Mar-05|05-Mar-24|3/5/2024
  3.5.24|2024/03/05 1:2:3|Tue Mar 5 10:11:12 2024 PST|Tue, 05 Mar 2024 10:11:12 GMT|2024.065|J2460000|2024-06-01 12:00 Europe/Paris
  2024-06-01 12:00-0800|2024-06-01 12:00:00+05:30|2024-06-01 12:00:00 +16|2024-06-01 12:00 UTC+3|2024-06-01 12:00 Mars/Olympus|soon|
  2024-06-01T12:00:00.123456789Z|2024-06-01t12:00z|0000-01-01|2024-01|2024-01-01 12|2024-01-01 13:00 pm|2024-01-01 12:00 am|13/1/2024
  1800-01-01 00:00:00|0044-03-15 12:00 BC|2024-01-01 10:61| 2024-01-01 |2024-01-01 10:00 11:00|2000-12-31|2024-12-30`);
const FLOATS = list(`0|-0|1|-1|0.5|1.5|2.5|-2.5|2|10|NaN|Infinity|-inf|1e15|1e14|1e-5|0.0001|1e23|5e-324|1e308|1e400|1e-400|3.4e38|1e39|1e-45
  16777217|1234567.25|2147483647.5|-2147483648.5|9223372036854775807|.5|5.| 1 |1e|abc||1,5|100000|1000000`);

const json = (depth) => {
  const kind = below(depth > 0 ? 7 : 3);
  if (kind < 3) return pick(['1', '2', '-1.50', '"a"', '"b"', '"é\\n"', 'true', 'false', 'null']);
  const members = times(below(4), () => (kind < 5 ? '' : `"${pick(['a', 'b', 'aa', 'é'])}":`) + json(depth - 1)).join(pick([',', ' , ']));
  return kind < 5 ? `[${members}]` : `{${members}}`;
};
const JSONS = [
  ...list(String.raw`null|1|1.0|"a"|[]|{}|[1,2,[3]]| {"a": {"b": [1, {"a": null}]}, "b": "x"} |{"b":1,"a":2,"b":3}|[1e2,1E-2,-0,9007199254740993]
    {"a":[{"b":1},{"b":2},3]}|["a","b"]|"\ud83d\ude00\/\t\u001f"|{a:1}|[1,]|{"a":1,}|[1 2]|01|1.|.5|+1|-|tru|nullx|"a|"\x"|"\u12"||[|{"a"}|1 1|NaN`),
  ...times(30, () => json(3)),
];

export const SAMPLES = {
  bool: list('t|f|TRUE| no |on|of|o|1|0|2|ye|maybe|'),
  int2: [...list('0|1|-1|2|32767|-32768|32768| +7 |1.0|'), ...times(8, () => sign() + digits(1 + below(4)))],
  int4: [
    ...list('0|1|-1|2|3|4|5|-2|-3|7|12|31|-0|2147483647|-2147483648|2147483648|0x1F|0x0b1|0b101|1_000|1__0|12abc|- 1'),
    ...times(10, () => sign() + digits(1 + below(9))),
  ],
  int8: [
    ...list(`0|1|-1|2|20|4294967296|9007199254740991|9007199254740992|-9007199254740993|9223372036854775807|-9223372036854775808
      9223372036854775808|3037000500|94906267|00000000000000000000000001`),
    ...times(16, () => sign() + digits(1 + below(18))),
  ],
  numeric: [
    ...list(`0|0.00|-0.0|1|-1|1.0|2|10|0.5|-2.5|1.005|0.99999|1.0001|9999.9999|10000|NaN|Infinity|-Infinity|1e3|1.5e-7|1e40|1e-40|1e1000000
      1e-20000|.5|5.|.|1e|1_000.5|0xff|9007199254740993|9223372036854775807.5|1,5| 12 `),
    ...times(40, () => `${sign()}${digits(below(pick([3, 8, 25])))}.${digits(1 + below(pick([3, 22])))}`),
  ],
  float4: [...FLOATS, ...times(40, () => `${sign()}${next() * 10 ** (below(24) - 10)}`)],
  float8: [...FLOATS, ...times(40, () => `${sign()}${next() * 10 ** (below(pick([14, 40])) - 10)}`)],
  text: list(`|a|b|abc|banana|an|a,b,,c|,|  padded  |😀|a😀b😀|😀😁|Hello wORLD o'neil 2nd|ab\\c|"q"|select|12|t|1.5|2024-01-01|1 day|é|aaa|aa`),
  varchar: list('|abc|12|😀|t'),
  date: [...DATETIMES, ...times(20, date)],
  timestamp: [...DATETIMES, ...times(40, moment)],
  timestamptz: [...DATETIMES, ...times(40, () => moment() + pick(['', 'Z', '+02', '-03:30']))],
  interval: [
    ...list(`0|1 day|24 hours|1 month|-1 month|1 year 2 months 3 days 04:05:06.789|1.5 days|1.5 months|1.55 years|1.5 weeks|-1 day 2 hours
      3 hours ago|@ 1 day ago|1-2|-1-2|1-12|1 2:03:04|-1 2:03|1:02.5|1:60|10|1h 30m|250 ms|1 month - 1 day|P1Y2M3DT4H5M6S|PT0.5S|P1W|P-1.5D
      P0001-02-03T04:05:06|P|3 parsecs|1 day 1 day|1 2|day||2400000 hours 1 microsecond|2147483647 days|2147483648 days|178956970 years
      9223372036854775806 us|2 decades 1 century|15 minutes|7 minutes|-90 minutes|1 mon -1 hour|65 days|1 s 1 ms|1:00 1 s|0.0000005 s`),
    ...times(20, () => `${sign()}${below(30)} mons ${sign()}${below(90)} days ${sign()}${below(50)}:${two(60)}:${two(60)}.${digits(6)}`),
  ],
  time: [
    ...list(`00:00|24:00|24:00:01|23:59:59.9999999|23:59:60|4:05 PM|12:00 am|040506|0405|T04:05:06.5|04:05:06+02|04:05 PST|allballs|25:00|12|
      2024-01-01 10:11:12|2024-02-30 10:00|2024-01-01|noon|1:2:3|10:61|04:05.5`),
    ...times(8, () => `${two(24)}:${two(60)}:${two(60)}.${digits(1 + below(6))}`),
  ],
  bpchar: list('|a|a  | a|ab |banana|😀 |12 |t'),
  bytea: list(String.raw`|a|an|banana|\x|\x00ff10|\xDE AD|\xc3a9|\xd e|\x1|\xzz|a\\b\001|\9|é|%a_`).concat('x'.repeat(57), 'y'.repeat(120)),
  uuid: list(`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A12}|ffffffff00000000000000000000000f|a0eebc99|
    a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11-|{a0eebc999c0b4ef8bb6d6bb9bd380a11|00000000-0000-0000-0000-000000000000`),
  json: JSONS,
  jsonb: [...JSONS, ...list(String.raw`"\u0000"|"\ud83d"|1e1000000`)],
  'int4[]': list(`{}|{1}|{2}|{1,2,3}|{ 3 , NULL,1 }|{2,2}|{{1,2},{3,4}}|{{5,6}}|{{{1}},{{2}}}|[0:1]={1,2}|[2]={1,2}|[-1:0][3:4]={{1,2},{3,null}}|{{}}
    {1,2|{1,,2}|{1,}|{,}|{{1},2}|{1,{2}}|{{1},{2,3}}|{{1},{}}|{x}|1|{1}x|[1:3]={1}|[2:1]={}|[1:1]{1}|{{{{{{{1}}}}}}}|{"1"}|{"1"2}|[2147483647:2147483647]={1}`)
    .concat(`{${times(40, () => below(30)).join()}}`, `{${times(20, () => below(5)).join()}}`),
  'text[]': list(String.raw`{}|{a}|{b}|{0}|{-1}|{9}|{a,b}|{a,0}|{1,a}|{a,b,1}|{a,NULL}|{NULL}|{{a,1},{b,2}}|{"a b","","NULL",n\ull,"q\"r",b\\s,"{", x y\  }|{a"b}`),
  'numeric[]': list('{}|{1.0,2}|{1.00,2}|{NaN,0.5,NULL}|{1}'),
  'timestamptz[]': list('{"2024-01-01 10:00Z",infinity}|{}|{"0044-03-15 12:00 BC"}'),
  'jsonb[]': list(String.raw`{1,"{\"a\": [1]}",NULL}|{}|{"[]"}`),
};

const UNITS = list(`microseconds|ms|second|minute|HOUR|day|week|month|quarter|year|decade|century|millennium|fortnight`);
const FIELDS = [...UNITS, ...list('epoch|dow|isodow|doy|isoyear')];
const ZONES = list('UTC|America/New_York|asia/kathmandu|Australia/Lord_Howe|EST|PDT|UTC+3|+05:30|Mars/Olympus');
const REGEXES = list(String.raw`|a|^a|b$|a.|(a)(n)?|\d+|[[:alpha:]]+|[^a,]|a*|a+?|\s*|\w+|\yb|\ma|a\M|[]a]|a{2}|a{|(|[a|*|\q|(?i)HELLO|^.$|(?<=a)n`)
  .concat(list(String.raw`(a)\1|(an)\1+|(\w).*\1|(.)\2|a(?=n)|(?!a)\w+|(?=(a))(.)|(?<!b)a(?!$)|(x)?\1|^(?=.*b)(?=.*n).{2,4}|(a*)+?(?=n)|\m(?=\w)`))
  .concat('a|an|ana', '(a|an)(?=.)');
const LIKES = list(String.raw`%|_|a%|%a|%an%|_a_a%|%a_a|a_b_|%_|__%__|%\%|ab\\c|%A%a|%😀|abc||%a%a%a`);
const DATE_FORMATS = list(`YYYY-MM-DD HH24:MI:SS.US|FMDay, FMMonth FMDDth|Dy DD Mon YY HH12:MI am|IYYY-"W"IW-ID IDDD|Q DDD D W WW J CC
  MONTH day RM B.C. Y,YYY|SSSS MS FF2 OF TZH:TZM|`);
const NUMBER_FORMATS = list(`9999.99|FM9,999,999.00|FM000|S999|999S|FMS999,990.00|999MI|999PR|SG9999|FM999.99|0.999|999th|"$"9G999D9|FM90.09|9|999.`);
const KEYS = list('a|b|aa|é|0|x');
export const PATHS = list(String.raw`$|$.a|$.a.b|$.*|$[*]|$[0]|$[last]|$[0 to 1, last - 1]|$[5]|$.**|$.**{1}|$.**{1 to last}.a|$.**{last}|$."é"|$.a[*].b
  strict $.a|strict $[*]|strict $.*|strict $[1]|strict $.**.b|strict $.size()|$.size()|$.*.type()|$[*].abs()|$.floor()|$[*].ceiling()|$.double()
  $ ? (@ > 1)|$.* ? (@ == "a")|$.** ? (@.a != null)|$[*] ? (@ >= 1 && @ < 2)|$ ? (!(@ == true))|$ ? ((@ > 0) is unknown)|$ ? (exists(@.a))
  strict $ ? (@[*] > 1)|$.** ? (@ starts with "a")|$.** ? (@ like_regex "^A" flag "i")|$.a == 1|$[*] > 1|exists($.b)|$ + 1|-$[*]|$[0] * 2 % 3|1 / $[0]
  $[$[0]]|$["a"]|(1 + 2).type()|"\x61\u{1F600}\n"|1.5e1|null`).concat('$ ? (@ == 1 || @.b == 2)');
export const BAD_PATHS = list('|a|$.|$[|$ ? (1)|@|last|$.a b|$ == 1 == 2|$.nope()|$ ? (@ like_regex "a" flag "z")|"a|1 && 2');
export const NUMBER_READINGS = [
  ['12,454.8-', '99G999D9S'], ['-34,338,492', '99G999G999'], ['<564646.654564>', '999999.999999PR'], ['0.00001-', '9.999999S'], ['5.01-', 'FM9.999999MI'],
  ['$1,234.56', 'L9,999.99'], ['1234.56', '9,999.99'], ['.01', 'FM9.99'], ['42nd', '99th'], ['12345', '999'], ['1.239', '9.99'], ['abc', '999'], ['', '9'],
  ['1', ''], [' 12', '999'], ['+7', 'S9'], ['5 4 4', '9 9 9'], ['1234', '99.99'], ['1.5', '99'], ['x12', '"x"99'], ['-3', 'SG9'], ['123,000', '999G'],
];
const SMALL = list('-1|0|1|2|3|5');

const MOMENTS = list('2024-03-09 02:30|2024-03-12|2024-01-31|2024-06-01');
const SERIES = {
  int4: SMALL, int8: SMALL, numeric: list('0|1|0.25|-1.5|3.0|NaN'), timestamp: MOMENTS, timestamptz: MOMENTS,
  interval: list('1 day|-30 hours|1 month|0'), text: ZONES,
};

/** For arguments that are not just any value of their type. */
export function specialSamples({ name, parameters }, index) {
  const type = parameters[index];
  const isRegex = /^regexp_|^!?~\*?$/.test(name) && parameters[0] === 'text';
  if (type === 'int4' && (isRegex || /^(repeat|.pad|round|trunc)$/.test(name))) return SMALL;
  if (name.startsWith('make_') && type !== 'text') return index === 0 ? list('2024|1999|-44|0') : list('1|2|3|11|12|5|7|9|30|0');
  // PostgreSQL 15 refuses a NaN here, as we do; later versions accept it.
  if (name === 'width_bucket' && index === 0) return list('0|1|-2.5|5.35|1e10|Infinity');
  if (name === 'factorial') return [...SMALL, '25', '300', '40000'];
  if (type === 'jsonpath') return PATHS;
  if (name.startsWith('jsonb_path') && index === 2) return list('{}|{"x": 1}|{}|{}|1');
  if (name === 'array_fill' && index > 0) return list('{2}|{2,1}|{0}|{}|{NULL}|{-1}');
  if (name.startsWith('percentile') && index === 0) return list(type === 'float8' ? '0|0.25|0.5|0.9|1|2' : '{0.5,NULL,1}|{}|{{0.1},{0.7}}');
  if (name === 'generate_series') return SERIES[type];
  if (/^int\d$/.test(type) && parameters.some((each) => /\[]|json|bytea/.test(each))) return SMALL;
  if (type !== 'text') return undefined;
  if (name === 'jsonb_set_lax') return list('use_json_null|delete_key');
  if (parameters[0].startsWith('json')) return KEYS;
  if (/^(en|de)code$/.test(name)) return index === 1 ? list('hex|BASE64|escape|x') : list(String.raw`|00ff|YQ==|YW4=|YW5h|Y|a\001|!`);
  if (name.startsWith('convert_') && index === 1) return list('UTF8|utf-8');
  if (isRegex && index > 0) {
    if (index === 1) return REGEXES;
    return name === 'regexp_replace' && index === 2 ? list(String.raw`X||[\&]|\2\1|$1\\`) : list('|i|g|gi|n|c');
  }
  if (name.includes('~~') && index === 1) return LIKES;
  if (name === 'substring' && index === 1) return parameters.length === 2 ? REGEXES : list('%#"an#"%|#"a_#"%|%|b#"%');
  if (/^(substring|like_escape|similar_to_escape)$/.test(name) && index > 0) return list('#|a||ab');
  if (name.endsWith('_escape')) return [...LIKES, '(a|b)#%[%a].'];
  if (name === 'timezone' || (/^(date_trunc|make_timestamptz)$/.test(name) && index > 1)) return ZONES;
  if (name === 'date_trunc') return UNITS;
  if (name === 'extract' || name === 'date_part') return FIELDS;
  if (name === 'to_char') {
    if (parameters[0] === 'interval') return list('HH24:MI:SS|YYYY MM DD|Day|FMHH12 MS');
    return parameters[0].startsWith('time') ? DATE_FORMATS : NUMBER_FORMATS;
  }
  if (name.includes('normalize') && index === 1) return list('NFC|NFKD|x');
  if (name === 'format' && index === 0) return list('%s|%I and %%|%L|%5s.|%-5s.|%1$s%1$s|%2$s|%z|%|%0$s');
  return undefined;
}

export const DATE_READINGS = [
  ['05/03/2024 02:07 PM', 'DD/MM/YYYY HH12:MI AM'], ['7 Feb 2024', 'DD Mon YYYY'], ['20240229', 'YYYYMMDD'], ['2024-02-30', 'YYYY-MM-DD'],
  ['abcd', 'YYYY'], ['2021-W01-1', 'IYYY-"W"IW-ID'], ['2024-366', 'YYYY-DDD'], ['2023-366', 'YYYY-DDD'], ['69', 'YY'], ['70', 'YY'],
  ['2024-07-01 09:00 -03:30', 'YYYY-MM-DD HH24:MI TZH:TZM'], ['2024-07-01T09:00:01.5+02', 'YYYY-MM-DD"T"HH24:MI:SS.MSTZH'],
  ['2000    JUN', 'YYYY MON'], ['2000JUN', 'YYYY///MON'], ['March 2nd, 2024', 'Month DDth, YYYY'], ['44 BC', 'YYYY BC'], ['2460000', 'J'],
  ['2024 VIII', 'YYYY RM'], ['2024-1-2', 'YYYY-MM-DD HH24:MI'], ['2024 10', 'IYYY MM'], ['21 24', 'CC YY'], ['', 'YYYY'], ['2024 10', 'YYYY WW'],
];
