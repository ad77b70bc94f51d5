import type { Expression } from './expression.ts';
import type { AggregateCall, Plan, Scan } from './plan.ts';

export function inputsOf(plan: Plan): readonly Plan[] {
  return 'input' in plan ? [plan.input] : [];
}

export function mapInputs(plan: Plan, map: (input: Plan) => Plan): Plan {
  if (!('input' in plan)) return plan;
  const input = map(plan.input);
  return input === plan.input ? plan : { ...plan, input };
}

/** Every node, each after its inputs. */
export function nodesOf(plan: Plan): Plan[] {
  return [...inputsOf(plan).flatMap(nodesOf), plan];
}

export function scansOf(plan: Plan): Scan[] {
  return nodesOf(plan).filter((node) => node.kind === 'scan');
}

/** Offers each node to `rewrite`, once its inputs have been. */
export function rewriteUpwards(plan: Plan, rewrite: (node: Plan) => Plan | undefined): Plan {
  const node = mapInputs(plan, (input) => rewriteUpwards(input, rewrite));
  return rewrite(node) ?? node;
}

export function expressionsOfCall({ args, filter }: AggregateCall): Expression[] {
  return [...args, filter].filter((expression) => expression !== undefined);
}

/** The node's own, not its inputs'. */
export function expressionsOf(node: Plan): readonly Expression[] {
  switch (node.kind) {
    case 'scan':
      return [];
    case 'values':
      return node.rows.flat();
    case 'filter':
      return [node.predicate];
    case 'project':
      return node.expressions;
    case 'aggregate':
    case 'windowAggregate':
      return [...node.keys, ...node.calls.flatMap(expressionsOfCall)];
    case 'window':
    case 'sort':
      return [];
  }
}

export function mapExpressions(node: Plan, map: (expression: Expression) => Expression): Plan {
  const mapAll = (expressions: readonly Expression[]): Expression[] => expressions.map((expression) => map(expression));
  switch (node.kind) {
    case 'scan':
      return node;
    case 'values':
      return { ...node, rows: node.rows.map(mapAll) };
    case 'filter':
      return { ...node, predicate: map(node.predicate) };
    case 'project':
      return { ...node, expressions: mapAll(node.expressions) };
    case 'aggregate':
    case 'windowAggregate': {
      const calls = node.calls.map(({ fn, distinct, args, filter }) => ({
        fn,
        distinct,
        args: mapAll(args),
        ...(filter && { filter: map(filter) }),
      }));
      return { ...node, keys: mapAll(node.keys), calls };
    }
    case 'window':
    case 'sort':
      return node;
  }
}
