import { parseSync, Visitor } from 'oxc-parser';

/** `a.b.c` for a chain of plain names, leaving out `globalThis`. */
function dottedName(node) {
  if (node.type === 'Identifier') return node.name;
  if (node.type !== 'MemberExpression') return undefined;
  const object = dottedName(node.object);
  const property = node.computed ? node.property.value : node.property.name;
  return object === 'globalThis' ? property : `${object}.${property}`;
}

const isRequire = (callee) => callee.name === 'require' || callee.callee?.name === 'createRequire';

/**
 * What a source file takes from outside itself.
 *
 * `imports`: { specifier, line, typeOnly }. Only `import type` is erased; `import { type T }` still loads the module.
 * `uses`: { name, line }, for members (`Date.now`), calls (`setTimeout`, `new Date()`) and names imported from
 * Node (`crypto.randomUUID`).
 */
export function scan(path, text) {
  const { program, errors } = parseSync(path, text);
  if (errors.length > 0) throw new Error(`${path}: ${errors[0].message}`);
  const imports = [];
  const uses = [];
  const lineOf = (node) => text.slice(0, node.start).split('\n').length;

  function use(node, name) {
    if (name !== undefined) uses.push({ name, line: lineOf(node) });
  }

  function addImport(node) {
    const specifier = (node.source ?? node.arguments?.[0])?.value;
    if (typeof specifier !== 'string') return;
    const typeOnly = node.type === 'TSImportType' || (node.importKind ?? node.exportKind) === 'type';
    imports.push({ specifier, line: lineOf(node), typeOnly });
    if (!specifier.startsWith('node:')) return;
    for (const { imported } of node.specifiers ?? []) use(node, imported && `${specifier.slice('node:'.length)}.${imported.name}`);
  }

  new Visitor({
    ImportDeclaration: addImport,
    ImportExpression: addImport,
    ExportAllDeclaration: addImport,
    ExportNamedDeclaration: addImport,
    TSImportType: addImport,
    MemberExpression: (node) => use(node, dottedName(node)),
    CallExpression: (node) => (isRequire(node.callee) ? addImport(node) : use(node, node.callee.name)),
    NewExpression: (node) => use(node, node.arguments.length === 0 ? `new ${dottedName(node.callee)}()` : undefined),
  }).visit(program);
  return { imports, uses };
}
