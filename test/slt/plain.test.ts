import { testCases } from './run.ts';

testCases('plain');
