"""Small workbooks, written by libraries other than the one that reads them."""

import io
from datetime import datetime

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def _saved(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def xlsx(sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return _saved(workbook)


def xls(sheets):
    workbook, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY hh:mm")
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for top, row in enumerate(rows):
            for left, cell in enumerate(row):
                if cell is not None:
                    sheet.write(top, left, cell, *([dated] if isinstance(cell, datetime) else []))
    return _saved(workbook)


def _ods_cell(cell):
    if isinstance(cell, datetime):
        return TableCell(valuetype="date", datevalue=cell.isoformat())
    if isinstance(cell, int | float):
        return TableCell(valuetype="float", value=cell)
    element = TableCell(valuetype="string") if cell else TableCell()
    if cell:
        element.addElement(P(text=cell))
    return element


def ods(sheets):
    workbook = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        workbook.spreadsheet.addElement(table := Table(name=name))
        for row in rows:
            table.addElement(element := TableRow())
            for cell in row or [None]:
                element.addElement(_ods_cell(cell))
    return _saved(workbook)
