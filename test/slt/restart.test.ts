import { testCases } from './run.ts';

testCases('restart');
