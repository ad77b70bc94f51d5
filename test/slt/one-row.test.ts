import { testCases } from './run.ts';

testCases('one-row');
