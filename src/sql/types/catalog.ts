import { notSupported, SqlError, SqlState } from '../errors.ts';
import { boolType } from './boolean-type.ts';
import { dateType, secondsPrecision, timestampType, timestamptzType } from './datetime-types.ts';
import { float4Type, float8Type } from './float-types.ts';
import { int2Type, int4Type, int8Type } from './integer-types.ts';
import { intervalModifier, intervalToSql, intervalType, parseInterval } from './interval-type.ts';
import { numericModifier, numericType, precisionAndScale } from './numeric-type.ts';
import { textType, unknownType, varcharModifier, varcharType } from './text-types.ts';
import type { DataType, EvalContext, TypeDefinition, TypeName } from './type.ts';
import type { Value } from './value.ts';

const DEFINITIONS: Readonly<Record<TypeName, TypeDefinition>> = {
  bool: boolType,
  int2: int2Type,
  int4: int4Type,
  int8: int8Type,
  numeric: numericType,
  float4: float4Type,
  float8: float8Type,
  text: textType,
  varchar: varcharType,
  date: dateType,
  timestamp: timestampType,
  timestamptz: timestamptzType,
  interval: intervalType,
  unknown: unknownType,
};

export const TYPE_NAMES = Object.keys(DEFINITIONS) as readonly TypeName[];

interface ModifierSyntax {
  readonly encode: (modifiers: readonly number[]) => number | undefined;
  readonly toSql: (modifier: number) => string;
}

const MODIFIERS: Readonly<Partial<Record<TypeName, ModifierSyntax>>> = {
  numeric: { encode: numericModifier, toSql: (modifier) => `numeric(${precisionAndScale(modifier).join(',')})` },
  varchar: { encode: varcharModifier, toSql: (modifier) => `character varying(${modifier - 4})` },
  timestamp: { encode: secondsPrecision, toSql: (precision) => `timestamp(${precision}) without time zone` },
  timestamptz: { encode: secondsPrecision, toSql: (precision) => `timestamp(${precision}) with time zone` },
  interval: { encode: intervalModifier, toSql: intervalToSql },
};

const NAME_OID = 19;
const BPCHAR_OID = 1042;
const BY_OID = new Map(TYPE_NAMES.map((name): [number, DataType] => [DEFINITIONS[name].oid, { name }]))
  .set(NAME_OID, { name: 'text' })
  .set(BPCHAR_OID, { name: 'text' });

/** PostgreSQL's types that have no definition here. */
const MISSING = new Set(
  `bit box bpchar bytea char cid cidr circle datemultirange daterange inet int2vector int4multirange int4range int8multirange
  int8range json jsonb jsonpath line lseg macaddr macaddr8 money name nummultirange numrange oid oidvector path pg_lsn point
  polygon record regclass regconfig regnamespace regoper regoperator regproc regprocedure regrole regtype serial serial2 serial4
  serial8 smallserial bigserial tid time timetz tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector uuid varbit void
  xid xid8 xml`.split(/\s+/),
);

export function definitionOf(type: DataType): TypeDefinition {
  return DEFINITIONS[type.name];
}

export function typeOfOid(oid: number): DataType | undefined {
  return BY_OID.get(oid);
}

/** As PostgreSQL's `format_type` spells it. */
export function typeToSql({ name, modifier = -1 }: DataType): string {
  return (modifier >= 0 ? MODIFIERS[name]?.toSql(modifier) : undefined) ?? DEFINITIONS[name].sqlName;
}

/** `name` and `modifiers` are as PostgreSQL's grammar leaves them: `int4`, or `interval` with a field mask and a precision. */
export function typeNamed(name: string, modifiers: readonly number[]): DataType {
  if (MISSING.has(name)) throw notSupported(`type ${name === 'bpchar' ? 'character' : name}`);
  const known = TYPE_NAMES.find((candidate) => candidate === name);
  if (known === undefined) throw new SqlError(SqlState.UndefinedObject, `type "${name}" does not exist`);
  if (modifiers.length === 0) return { name: known };
  const syntax = MODIFIERS[known];
  if (syntax === undefined) throw new SqlError(SqlState.SyntaxError, `type modifier is not allowed for type "${name}"`);
  const modifier = syntax.encode(modifiers);
  return modifier === undefined ? { name: known } : { name: known, modifier };
}

/** Reads `text` as the type's input function does. Only an `explicit` cast may cut text short. */
export function parseValue(text: string, type: DataType, context: EvalContext, explicit: boolean = false): Value {
  const definition = DEFINITIONS[type.name];
  const { modifier = -1 } = type;
  if (modifier < 0 || definition.applyModifier === undefined) return definition.parse(text, context);
  const value = type.name === 'interval' ? parseInterval(text, modifier) : definition.parse(text, context);
  return definition.applyModifier(value, modifier, explicit);
}
