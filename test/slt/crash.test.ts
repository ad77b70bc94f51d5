import { testCases } from './run.ts';

testCases('crash');
