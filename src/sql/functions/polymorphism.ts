/** Functions that are written once for many types. Resolving a call makes an instance with concrete types. */
import { arrayNameOf, elementNameOf } from '../types/catalog.ts';
import type { TypeName } from '../types/type.ts';
import { commonType } from './common-type.ts';
import type { Signature } from './function.ts';

/**
 * PostgreSQL's pseudo-types. The `anyelement` and `anyarray` arguments of a call must agree on one element type, and the
 * `anycompatible` ones are cast to a common one. Each `anytype` argument keeps its own type.
 */
export type PseudoType = 'anyelement' | 'anyarray' | 'anycompatible' | 'anycompatiblearray' | 'anytype';

export type Named = Pick<Signature, 'id' | 'name' | 'parameters' | 'variadic'>;
export type Body<Instance extends Named> = Omit<Instance, 'id' | 'name' | 'parameters'>;

export interface Template<Instance extends Named> {
  readonly name: string;
  readonly parameters: readonly (TypeName | PseudoType)[];
  readonly variadic?: boolean;
  /** Undefined if the function does not take these types after all. */
  readonly build: (element: TypeName, parameters: readonly TypeName[]) => Body<Instance> | undefined;
}

export type Overload<Instance extends Named> = Instance | Template<Instance>;

export function parameterAt<Parameter>({ parameters }: { parameters: readonly Parameter[] }, index: number): Parameter {
  return parameters[Math.min(index, parameters.length - 1)];
}

const takesArray = (parameter: string): boolean => parameter === 'anyarray' || parameter === 'anycompatiblearray';
const takesElement = (parameter: string): boolean => parameter === 'anyelement' || parameter === 'anycompatible';

function elementOf(declared: readonly string[], types: readonly TypeName[]): TypeName | undefined {
  const elements: TypeName[] = [];
  for (const [index, type] of types.entries()) {
    if (type === 'unknown' || !(takesArray(declared[index]) || takesElement(declared[index]))) continue;
    const element = takesArray(declared[index]) ? elementNameOf(type) : type;
    if (element === undefined || (elementNameOf(element) && declared.some(takesArray))) return undefined;
    elements.push(element);
  }
  const mustAgree = declared.includes('anyelement') || declared.includes('anyarray');
  return mustAgree && new Set(elements).size > 1 ? undefined : commonType(elements);
}

/** The instance for arguments of these types, which are as many as the template takes. Unknown ones are text if none is known. */
export function instantiate<Instance extends Named>(template: Template<Instance>, types: readonly TypeName[]): Instance | undefined {
  const declared = types.map((_, index) => parameterAt(template, index));
  const element = elementOf(declared, types);
  if (element === undefined) return undefined;
  const parameters = declared.map((parameter, index): TypeName => {
    if (parameter === 'anytype') return types[index] === 'unknown' ? 'text' : types[index];
    return takesArray(parameter) ? arrayNameOf(element) : takesElement(parameter) ? element : (parameter as TypeName);
  });
  const { name } = template;
  const body = template.build(element, parameters);
  return body && ({ ...body, id: `${name}(${parameters.join(',')})`, name, parameters } as unknown as Instance);
}
