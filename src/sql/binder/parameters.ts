import { notSupported, SqlError, SqlState } from '../errors.ts';
import type { Position } from '../parser/ast.ts';
import type { Expression } from '../plan/expression.ts';
import { constant } from '../plan/expressions.ts';
import { parseValue } from '../types/catalog.ts';
import type { DataType } from '../types/type.ts';
import type { BindContext } from './context.ts';

/** The protocol counts parameters in 16 bits. */
const MAX_PARAMETERS = 65_535;

/** Turns parameters into constants. As in Postgres, one without a type takes the first that its use asks for. */
export class ParameterBinder {
  /** Whether a NULL has stood in for a value that is not known yet, so that constants cannot be checked. */
  hasPlaceholders = false;
  private readonly context: BindContext;
  private readonly stored: boolean;
  private readonly untyped = new Map<Expression, number>();
  /** Those whose types were inferred here. If they have values already, those are text. */
  private readonly inferred = new Set<number>();

  constructor(context: BindContext, stored: boolean) {
    this.context = context;
    this.stored = stored;
  }

  bind(number: number, position: Position): Expression {
    const { types, values } = this.context.parameters;
    if (this.stored) throw notSupported('a parameter in a definition', { position, hint: 'Write the value in the statement.' });
    if (number < 1 || number > (values?.length ?? MAX_PARAMETERS)) {
      throw new SqlError(SqlState.UndefinedParameter, `there is no parameter $${number}`, { position });
    }
    const index = number - 1;
    while (types.length <= index) types.push(undefined);
    this.hasPlaceholders ||= values === undefined;
    const type = this.knownType(index);
    if (type) return this.typed(index, type);
    const expression = constant(values?.[index] ?? null, { name: 'unknown' });
    this.untyped.set(expression, index);
    return expression;
  }

  /** If `expression` is a parameter that had no type, the same with one: `wanted`, unless it has got another since. */
  infer(expression: Expression, wanted: DataType): Expression | undefined {
    const index = this.untyped.get(expression);
    if (index === undefined) return undefined;
    const type = this.knownType(index) ?? { name: wanted.name };
    this.context.parameters.types[index] = type;
    this.inferred.add(index);
    return this.typed(index, type);
  }

  private knownType(index: number): DataType | undefined {
    const type = this.context.parameters.types[index];
    return type?.name === 'unknown' ? undefined : type;
  }

  private typed(index: number, type: DataType): Expression {
    const value = this.context.parameters.values?.[index] ?? null;
    const isText = typeof value === 'string' && this.inferred.has(index);
    return constant(isText ? parseValue(value, type, this.context.evaluation) : value, type);
  }
}

/** A parameter whose type nothing decided is text. */
export function settleParameterTypes({ parameters: { types } }: BindContext): void {
  for (const [index, type] of types.entries()) {
    if (type === undefined || type.name === 'unknown') types[index] = { name: 'text' };
  }
}
