import type { EvalContext } from '../types/type.ts';
import { addIntegers, checkInt8, multiplyIntegers } from '../types/integer.ts';
import type { Integer } from '../types/value.ts';
import type { ScalarFunction } from './function.ts';

/** The default of an identity column. Its name has a space, so SQL cannot call it by accident. */
export const nextIdentity: ScalarFunction = {
  id: 'next identity(int8,int8,int8)',
  name: 'next identity',
  parameters: ['int8', 'int8', 'int8'],
  returns: 'int8',
  reads: 'volatile',
  evaluate(context: EvalContext, counter: number, start: Integer, increment: Integer): Integer {
    if (!context.draw) throw new Error('an identity was drawn outside a write');
    return checkInt8(addIntegers(start, multiplyIntegers(context.draw(counter), increment)));
  },
};
