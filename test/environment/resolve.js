import { repositorySchema } from "../../src/config/schema/repository.ts";
import { resolveCommands } from "../../src/environment/detect.ts";

/** The commands for a config and some files, each a text or a JSON value. `asked` gets each path that is opened. */
export const resolve = (config, files, asked = []) =>
  resolveCommands(repositorySchema.parse(config), {
    async read(path) {
      asked.push(path);
      return typeof files[path] === "string" ? files[path] : JSON.stringify(files[path]);
    },
    async list(folder) {
      asked.push(folder);
      const start = folder && `${folder}/`;
      const inside = Object.keys(files).filter((path) => path.startsWith(start));
      return [...new Set(inside.map((path) => path.slice(start.length).split("/")[0]))];
    },
  });
