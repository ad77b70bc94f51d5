import type { A_Const, A_Expr, A_Indices, A_Indirection, BoolExpr, CaseExpr, ColumnRef, Node, SubLink, TypeCast, TypeName } from 'libpg-query';
import { SqlError, SqlState } from '../../errors.ts';
import type { Expr, Position, Subscript, TypeReference } from '../ast.ts';
import { readCall } from './call.ts';
import { featureName } from './feature-names.ts';
import type { Reader } from './reader.ts';

export function readExpr(reader: Reader, node: Node | undefined): Expr {
  if (node === undefined) throw reader.unknown(node);
  if ('A_Const' in node) return readConstant(reader, node.A_Const);
  return reader.nested(() => readCompound(reader, node));
}

export function readOptionalExpr(reader: Reader, node: Node | undefined): Expr | undefined {
  return node && readExpr(reader, node);
}

export function readExprs(reader: Reader, nodes: readonly Node[] = []): Expr[] {
  return nodes.map((node) => readExpr(reader, node));
}

function readCompound(reader: Reader, node: Node): Expr {
  if ('ColumnRef' in node) return readColumn(reader, node.ColumnRef);
  if ('ParamRef' in node) return { kind: 'parameter', number: node.ParamRef.number ?? 0, position: reader.position(node.ParamRef) };
  if ('A_Expr' in node) return readOperator(reader, node.A_Expr);
  if ('BoolExpr' in node) return readLogic(reader, node.BoolExpr);
  if ('FuncCall' in node) return readCall(reader, node.FuncCall, readExpr);
  if ('TypeCast' in node) return readCast(reader, node.TypeCast);
  if ('CaseExpr' in node) return readCase(reader, node.CaseExpr);
  if ('SetToDefault' in node) return { kind: 'default', position: reader.position(node.SetToDefault) };
  if ('SubLink' in node) return readSubLink(reader, node.SubLink);
  if ('A_Indirection' in node) return readIndirection(reader, node.A_Indirection);
  if ('RowExpr' in node) {
    const explicit = node.RowExpr.row_format === 'COERCE_EXPLICIT_CALL';
    return { kind: 'row', position: reader.position(node.RowExpr), args: readExprs(reader, node.RowExpr.args), explicit };
  }
  if ('A_ArrayExpr' in node) {
    return { kind: 'array', position: reader.position(node.A_ArrayExpr), args: readExprs(reader, node.A_ArrayExpr.elements) };
  }
  if ('GroupingFunc' in node) {
    return { kind: 'grouping', position: reader.position(node.GroupingFunc), args: readExprs(reader, node.GroupingFunc.args) };
  }
  if ('CollateClause' in node) {
    const position = reader.position(node.CollateClause);
    const collation = reader.qualifiedName(reader.strings(node.CollateClause.collname), position);
    return { kind: 'collate', arg: readExpr(reader, node.CollateClause.arg), collation, position };
  }
  if ('CoalesceExpr' in node) {
    return { kind: 'coalesce', position: reader.position(node.CoalesceExpr), args: readExprs(reader, node.CoalesceExpr.args) };
  }
  if ('MinMaxExpr' in node) {
    const { op, args } = node.MinMaxExpr;
    return {
      kind: op === 'IS_LEAST' ? 'least' : 'greatest',
      position: reader.position(node.MinMaxExpr),
      args: readExprs(reader, args),
    };
  }
  if ('NullTest' in node) {
    const { arg, nulltesttype } = node.NullTest;
    const position = reader.position(node.NullTest);
    return { kind: 'is', test: 'null', negated: nulltesttype === 'IS_NOT_NULL', arg: readExpr(reader, arg), position };
  }
  if ('BooleanTest' in node) {
    const { arg, booltesttype = '' } = node.BooleanTest;
    const position = reader.position(node.BooleanTest);
    const test = booltesttype.endsWith('TRUE') ? 'true' : booltesttype.endsWith('FALSE') ? 'false' : 'unknown';
    return { kind: 'is', test, negated: booltesttype.startsWith('IS_NOT'), arg: readExpr(reader, arg), position };
  }
  if ('SQLValueFunction' in node) {
    const { op = '', typmod = 0 } = node.SQLValueFunction;
    const name = op.replace(/^SVFOP_|_N$/g, '').toLowerCase();
    return { kind: 'keyword', name, precision: typmod < 0 ? undefined : typmod, position: reader.position(node.SQLValueFunction) };
  }
  throw reader.unknown(node);
}

function readConstant(reader: Reader, node: A_Const): Expr {
  const position = reader.position(node);
  if (node.sval) return { kind: 'string', text: node.sval.sval ?? '', position };
  if (node.ival) return { kind: 'number', text: String(node.ival.ival ?? 0), position };
  if (node.fval) return { kind: 'number', text: inDecimal(node.fval.fval ?? ''), position };
  if (node.boolval) return { kind: 'boolean', value: node.boolval.boolval ?? false, position };
  reader.allow(node, ['isnull']);
  return { kind: 'null', position };
}

/** Numbers beyond 32 bits come as they were written: perhaps with underscores, or in base 2, 8 or 16. */
function inDecimal(written: string): string {
  return written.replaceAll('_', '').replace(/0[box][\da-f]+/i, (digits) => String(BigInt(digits)));
}

function readColumn(reader: Reader, node: ColumnRef): Expr {
  const position = reader.position(node);
  const fields = node.fields ?? [];
  const qualifier = reader.strings(fields.slice(0, -1));
  if ('A_Star' in fields[fields.length - 1]) return { kind: 'star', qualifier, position };
  return { kind: 'column', qualifier, name: reader.strings(fields.slice(-1))[0], position };
}

function readSymbol(reader: Reader, name: readonly Node[] | undefined, position: Position): string {
  const { schema = 'pg_catalog', name: symbol } = reader.qualifiedName(reader.strings(name), position);
  if (schema === 'pg_catalog') return symbol;
  throw new SqlError(SqlState.UndefinedFunction, `operator does not exist: ${schema}.${symbol}`, { position });
}

function readOperator(reader: Reader, node: A_Expr): Expr {
  const position = reader.position(node);
  const operator = readSymbol(reader, node.name, position);
  const { kind = 'AEXPR_OP', lexpr, rexpr } = node;
  switch (kind) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE':
    case 'AEXPR_SIMILAR':
      return { kind: 'operator', operator, left: readOptionalExpr(reader, lexpr), right: readExpr(reader, rexpr), position };
    case 'AEXPR_OP_ANY':
    case 'AEXPR_OP_ALL': {
      const quantifier = kind === 'AEXPR_OP_ANY' ? 'any' : 'all';
      return {
        kind: 'quantifiedArray',
        quantifier,
        operator,
        left: readExpr(reader, lexpr),
        array: readExpr(reader, rexpr),
        position,
      };
    }
    case 'AEXPR_DISTINCT':
    case 'AEXPR_NOT_DISTINCT': {
      const negated = kind === 'AEXPR_NOT_DISTINCT';
      return { kind: 'isDistinct', left: readExpr(reader, lexpr), right: readExpr(reader, rexpr), negated, position };
    }
    case 'AEXPR_NULLIF':
      return { kind: 'nullif', left: readExpr(reader, lexpr), right: readExpr(reader, rexpr), position };
    case 'AEXPR_IN':
      return {
        kind: 'in',
        arg: readExpr(reader, lexpr),
        list: readExprs(reader, reader.list(rexpr)),
        negated: operator === '<>',
        position,
      };
    case 'AEXPR_BETWEEN':
    case 'AEXPR_NOT_BETWEEN':
    case 'AEXPR_BETWEEN_SYM':
    case 'AEXPR_NOT_BETWEEN_SYM': {
      const arg = readExpr(reader, lexpr);
      const [low, high] = readExprs(reader, reader.list(rexpr));
      return { kind: 'between', arg, low, high, symmetric: kind.endsWith('_SYM'), negated: kind.includes('_NOT_'), position };
    }
    default:
      throw reader.refuse(featureName(kind), node);
  }
}

function readLogic(reader: Reader, node: BoolExpr): Expr {
  const position = reader.position(node);
  const args = readExprs(reader, node.args);
  if (node.boolop === 'NOT_EXPR') return { kind: 'not', arg: args[0], position };
  return { kind: node.boolop === 'AND_EXPR' ? 'and' : 'or', args, position };
}

function readSubLink(reader: Reader, node: SubLink): Expr {
  const position = reader.position(node);
  const { subLinkType: type, testexpr, operName, subselect } = node;
  if (type === 'ANY_SUBLINK' || type === 'ALL_SUBLINK') {
    const operator = operName ? readSymbol(reader, operName, position) : '=';
    const quantifier = type === 'ANY_SUBLINK' ? 'any' : 'all';
    const left = readExpr(reader, testexpr);
    return { kind: 'quantifiedQuery', quantifier, operator, left, query: reader.subquery(subselect), position };
  }
  const form = type === 'EXISTS_SUBLINK' ? 'exists' : type === 'ARRAY_SUBLINK' ? 'array' : 'scalar';
  return { kind: 'subquery', form, query: reader.subquery(subselect), position };
}

/** Neighbouring subscripts are one operation, on as many dimensions. */
export function readSubscript(reader: Reader, { is_slice: isSlice = false, lidx, uidx }: A_Indices): Subscript {
  return { isSlice, lower: readOptionalExpr(reader, lidx), upper: readOptionalExpr(reader, uidx) };
}

function readIndirection(reader: Reader, { arg: base, indirection = [] }: A_Indirection): Expr {
  let arg = readExpr(reader, base);
  const { position } = arg;
  for (const [index, step] of indirection.entries()) {
    if ('A_Indices' in step) {
      const subscript = readSubscript(reader, step.A_Indices);
      if (index > 0 && arg.kind === 'subscript') arg = { ...arg, subscripts: [...arg.subscripts, subscript] };
      else arg = { kind: 'subscript', arg, subscripts: [subscript], position };
    } else if ('A_Star' in step) arg = { kind: 'fields', arg, position };
    else arg = { kind: 'field', arg, name: reader.strings([step])[0], position };
  }
  return arg;
}

function readCast(reader: Reader, node: TypeCast): Expr {
  const arg = readExpr(reader, node.arg);
  const type = readType(reader, node.typeName);
  const { location = 0 } = node;
  // A literal after its type's name has no location of its own.
  if (location < 0) return { kind: 'cast', arg, type, orNull: false, position: type.position };
  return { kind: 'cast', arg, type, orNull: reader.lifted.tryCasts.has(reader.base + location), position: reader.position(node) };
}

function readCase(reader: Reader, node: CaseExpr): Expr {
  const position = reader.position(node);
  const operand = readOptionalExpr(reader, node.arg);
  const branches = (node.args ?? []).map((branch) => {
    if (!('CaseWhen' in branch)) throw reader.unknown(branch);
    const { expr, result } = branch.CaseWhen;
    return { position: reader.position(branch.CaseWhen), when: readExpr(reader, expr), result: readExpr(reader, result) };
  });
  return { kind: 'case', operand, branches, otherwise: readOptionalExpr(reader, node.defresult), position };
}

export function readType(reader: Reader, node: TypeName = {}): TypeReference {
  const name = reader.qualifiedName(reader.strings(node.names), reader.position(node));
  reader.allow(node, ['names', 'typmods', 'typemod', 'arrayBounds']);
  const modifiers = readExprs(reader, node.typmods).map((modifier) => {
    if (modifier.kind === 'number' && /^-?\d+$/.test(modifier.text)) return Number(modifier.text);
    throw new SqlError(SqlState.SyntaxError, 'type modifiers must be whole numbers', { position: modifier.position });
  });
  return { ...name, modifiers, ...(node.arrayBounds && { isArray: true }) };
}
